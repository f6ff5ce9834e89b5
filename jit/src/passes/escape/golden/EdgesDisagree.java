/** An object that has escaped on one edge of a merge is materialised on the other. */
public class EdgesDisagree {
    static class Cell { int value; }

    static Cell kept;

    static int test(int i) {
        Cell cell = new Cell();
        if (i % 100 == 0) kept = cell;
        else cell.value = i;
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

EdgesDisagree.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(EdgesDisagree$Cell) in EdgesDisagree.test(I)I at 0
  v2 = Rem v0 100
  v3 = Equal v2 0
  Branch v3 b1 b2
b1:
  Store(Reference+128) @object v1
  Jump b3
b2:
  Store(Int+8) v1 v0
  Jump b3
b3:
  v4 = Load(Int+8) v1
  Return v4

With it:

EdgesDisagree.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = Rem v0 100
  v2 = Equal v1 0
  Branch v2 b1 b2
b1:
  v3 = New(EdgesDisagree$Cell) in EdgesDisagree.test(I)I at 16
  Store(Reference+128) @object v3
  Jump b3
b2:
  v4 = New(EdgesDisagree$Cell) in the frame at 0 in EdgesDisagree.test(I)I at 24
  Store(Int+8) v4 v0
  Jump b3
b3:
  v5 = Phi v3 v4
  v6 = Load(Int+8) v5
  Return v6

*/
