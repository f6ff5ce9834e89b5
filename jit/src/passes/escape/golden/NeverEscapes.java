/** An object that nothing else sees becomes its fields. */
public class NeverEscapes {
    record Point(int x, int y) {}

    static int test(int i) {
        Point point = new Point(i, 7);
        return point.x() * point.y();
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

NeverEscapes.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(NeverEscapes$Point) in NeverEscapes.test(I)I at 0
  Store(Int+8) v1 v0
  Store(Int+12) v1 7
  v2 = Mul v0 7
  Return v2

With it:

NeverEscapes.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = Mul v0 7
  Return v1

*/
