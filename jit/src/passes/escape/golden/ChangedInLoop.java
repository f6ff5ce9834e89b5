/** A field that a loop stores into becomes a phi of its header. */
public class ChangedInLoop {
    static class Cell { int value; }

    static int test(int i) {
        Cell cell = new Cell();
        for (int trip = 0; trip < 2; trip++) cell.value = cell.value * 31 + i;
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

ChangedInLoop.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(ChangedInLoop$Cell) in ChangedInLoop.test(I)I at 0
  Jump b1
b1:
  v2 = Phi 0 v7
  v3 = Less v2 2
  Branch v3 b2 b3
b2:
  v4 = Load(Int+8) v1
  v5 = Mul v4 31
  v6 = Add v5 v0
  Store(Int+8) v1 v6
  v7 = Add v2 1
  Jump b1
b3:
  v8 = Load(Int+8) v1
  Return v8

With it:

ChangedInLoop.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  Jump b1
b1:
  v1 = Phi 0 v6
  v2 = Phi 0 v5
  v3 = Less v1 2
  Branch v3 b2 b3
b2:
  v4 = Mul v2 31
  v5 = Add v4 v0
  v6 = Add v1 1
  Jump b1
b3:
  Return v2

*/
