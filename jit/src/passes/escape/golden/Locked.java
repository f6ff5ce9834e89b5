/** A lock on a virtual object is elided. */
public class Locked {
    static class Cell { int value; }

    static int test(int i) {
        Cell cell = new Cell();
        synchronized (cell) {
            cell.value = i;
        }
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

Locked.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(Locked$Cell) in Locked.test(I)I at 0
  Lock v1
  Store(Int+8) v1 v0
  Unlock v1 [s2 _ v1 v1 v1] in Locked.test(I)I at 18
  v2 = Load(Int+8) v1
  Return v2

With it:

Locked.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  Return v0

*/
