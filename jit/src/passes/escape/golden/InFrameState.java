/** A guard keeps an object virtual, and its state says how to make it. */
public class InFrameState {
    record Point(int x, int y) {}

    static int calls;

    static int test(int i) {
        Point point = new Point(i, 7);
        calls = i;
        return 100 / (i + 1) + point.x();
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

InFrameState.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(InFrameState$Point) in InFrameState.test(I)I at 0
  Store(Int+8) v1 v0
  Store(Int+12) v1 7
  Store(Int+128) @object v0
  v2 = Add v0 1
  v3 = Equal v2 0
  Guard(false, Exception) v3 [s2 _ v1 100 v2] in InFrameState.test(I)I at 20
  v4 = Div 100 v2
  v5 = Add v4 v0
  Return v5

With it:

InFrameState.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  Store(Int+128) @object v0
  v1 = Add v0 1
  v2 = Equal v1 0
  Guard(false, Exception) v2 [s1 _ #3 100 v1 #3=InFrameState$Point] in InFrameState.test(I)I at 20
  v3 = Div 100 v1
  v4 = Add v3 v0
  Return v4

*/
