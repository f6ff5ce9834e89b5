/** The first attempt guesses wrong, and the second materialises the object before the loop. */
public class EscapesInLoop {
    static class Cell { int value; }

    static Cell kept;

    static int test(int i) {
        Cell cell = new Cell();
        for (int trip = 0; trip < 2; trip++) kept = cell;
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

EscapesInLoop.test(I)I
b0:
  CheckStack
  v0 = New(EscapesInLoop$Cell) in EscapesInLoop.test(I)I at 0
  Jump b1
b1:
  v1 = Phi 0 v3
  v2 = Less v1 2
  Branch v2 b2 b3
b2:
  Store(Reference+128) @object v0
  v3 = Add v1 1
  Jump b1
b3:
  v4 = Load(Int+8) v0
  Return v4

With it:

EscapesInLoop.test(I)I
b0:
  CheckStack
  v0 = New(EscapesInLoop$Cell) in EscapesInLoop.test(I)I at 10
  Jump b1
b1:
  v1 = Phi 0 v3
  v2 = Less v1 2
  Branch v2 b2 b3
b2:
  Store(Reference+128) @object v0
  v3 = Add v1 1
  Jump b1
b3:
  v4 = Load(Int+8) v0
  Return v4

*/
