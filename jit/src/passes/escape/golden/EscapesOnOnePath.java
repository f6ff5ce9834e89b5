/** An object is materialised only on the path that stores it. */
public class EscapesOnOnePath {
    record Point(int x, int y) {}

    static Point kept;

    static int test(int i) {
        Point point = new Point(i, 7);
        if (i % 100 == 0) {
            kept = point;
            return 0;
        }
        return point.y();
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

EscapesOnOnePath.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(EscapesOnOnePath$Point) in EscapesOnOnePath.test(I)I at 0
  Store(Int+8) v1 v0
  Store(Int+12) v1 7
  v2 = Rem v0 100
  v3 = Equal v2 0
  Branch v3 b1 b2
b1:
  Store(Reference+128) @object v1
  Return 0
b2:
  Return 7

With it:

EscapesOnOnePath.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = Rem v0 100
  v2 = Equal v1 0
  Branch v2 b1 b2
b1:
  v3 = New(EscapesOnOnePath$Point) in EscapesOnOnePath.test(I)I at 19
  Store(Int+8) v3 v0
  Store(Int+12) v3 7
  Store(Reference+128) @object v3
  Return 0
b2:
  Return 7

*/
