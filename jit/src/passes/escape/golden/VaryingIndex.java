/** An array whose index varies cannot be split, and goes on the stack. */
public class VaryingIndex {
    static int test(int i) {
        int[] counts = new int[4];
        counts[i & 3] = i;
        return counts[i >> 2 & 3];
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

VaryingIndex.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New([I) 4 in VaryingIndex.test(I)I at 1
  v2 = And v0 3
  Store(Int+16) v1 v2 v0
  v3 = Shr v0 2
  v4 = And v3 3
  v5 = Load(Int+16) v1 v4
  Return v5

With it:

VaryingIndex.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = And v0 3
  v2 = New([I) 4 in the frame at 0 in VaryingIndex.test(I)I at 9
  Store(Int+16) v2 v1 v0
  v3 = Shr v0 2
  v4 = And v3 3
  v5 = Load(Int+16) v2 v4
  Return v5

*/
