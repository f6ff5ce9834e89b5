/** A phi of objects is one virtual object, so no trip allocates. */
public class ReplacedInLoop {
    record Point(int x, int y) {}

    static int test(int i) {
        Point point = new Point(i, 1);
        for (int trip = 0; trip < 2; trip++) point = new Point(point.y(), point.x() + point.y());
        return point.x();
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

ReplacedInLoop.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(ReplacedInLoop$Point) in ReplacedInLoop.test(I)I at 0
  Store(Int+8) v1 v0
  Store(Int+12) v1 1
  Jump b1
b1:
  v2 = Phi v1 v5
  v3 = Phi 0 v10
  v4 = Less v3 2
  Branch v4 b2 b3
b2:
  v5 = New(ReplacedInLoop$Point) in ReplacedInLoop.test(I)I at 17
  v6 = Equal v2 null
  Guard(false, Exception) v6 [s1 _ v2 v3 v5 v5 v2] in ReplacedInLoop.test(I)I at 22
  v7 = Load(Int+12) v2
  v8 = Load(Int+8) v2
  v9 = Add v8 v7
  Store(Int+8) v5 v7
  Store(Int+12) v5 v9
  v10 = Add v3 1
  Jump b1
b3:
  v11 = Equal v2 null
  Guard(false, Exception) v11 [s2 v2] in ReplacedInLoop.test(I)I at 45
  v12 = Load(Int+8) v2
  Return v12

With it:

ReplacedInLoop.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  Jump b1
b1:
  v1 = Phi 0 v6
  v2 = Phi v0 v3
  v3 = Phi 1 v5
  v4 = Less v1 2
  Branch v4 b2 b3
b2:
  v5 = Add v2 v3
  v6 = Add v1 1
  Jump b1
b3:
  Return v2

*/
