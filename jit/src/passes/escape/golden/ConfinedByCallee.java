/** An object goes on the stack if the method that it is passed to does not let it escape. */
public class ConfinedByCallee {
    static class Cell { int value; }

    static void add(Cell cell, int n) {
        if (n == 0) return;
        cell.value += n;
        add(cell, n - 1);
    }

    static int test(int i) {
        Cell cell = new Cell();
        add(cell, 5);
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

ConfinedByCallee.test(I)I
b0:
  CheckStack
  v0 = New(ConfinedByCallee$Cell) in ConfinedByCallee.test(I)I at 0
  v1 = Load(Int+8) v0
  v2 = Add v1 5
  Store(Int+8) v0 v2
  v3 = Add v1 9
  Store(Int+8) v0 v3
  v4 = Add v1 12
  Store(Int+8) v0 v4
  Call(ConfinedByCallee.add(LConfinedByCallee$Cell;I)V) @id v0 2
  AfterCall(Unwind) [s4] in ConfinedByCallee.add(LConfinedByCallee$Cell;I)V at 19
  v5 = Load(Int+8) v0
  Return v5

With it:

ConfinedByCallee.test(I)I
b0:
  CheckStack
  v0 = New(ConfinedByCallee$Cell) in the frame at 0 in ConfinedByCallee.add(LConfinedByCallee$Cell;I)V at 19
  Store(Int+8) v0 12
  Call(ConfinedByCallee.add(LConfinedByCallee$Cell;I)V) @id v0 2
  AfterCall(Unwind) [s7] in ConfinedByCallee.add(LConfinedByCallee$Cell;I)V at 19
  v1 = Load(Int+8) v0
  Return v1

*/
