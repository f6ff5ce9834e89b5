/** An object that is virtual on both edges of a merge gets a phi for its field. */
public class FieldsMerge {
    static class Cell { int value; }

    static int test(int i) {
        Cell cell = new Cell();
        if (i % 100 == 0) cell.value = i / 3;
        else cell.value = i + 1;
        return cell.value;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

FieldsMerge.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(FieldsMerge$Cell) in FieldsMerge.test(I)I at 0
  v2 = Rem v0 100
  v3 = Equal v2 0
  Branch v3 b1 b2
b1:
  v4 = Div v0 3
  Store(Int+8) v1 v4
  Jump b3
b2:
  v5 = Add v0 1
  Store(Int+8) v1 v5
  Jump b3
b3:
  v6 = Load(Int+8) v1
  Return v6

With it:

FieldsMerge.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = Rem v0 100
  v2 = Equal v1 0
  Branch v2 b1 b2
b1:
  v3 = Div v0 3
  Jump b3
b2:
  v4 = Add v0 1
  Jump b3
b3:
  v5 = Phi v3 v4
  Return v5

*/
