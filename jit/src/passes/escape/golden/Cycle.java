/** Objects that hold each other are materialised together. */
public class Cycle {
    static class Link { Link next; }

    static Link kept;

    static int test(int i) {
        Link first = new Link(), second = new Link();
        first.next = second;
        second.next = first;
        if (i % 100 == 0) {
            kept = first;
            return 0;
        }
        return 1;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) test(i);
    }
}

/* Without escape analysis:

Cycle.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = New(Cycle$Link) in Cycle.test(I)I at 0
  v2 = New(Cycle$Link) in Cycle.test(I)I at 8
  Store(Reference+8) v1 v2
  Store(Reference+8) v2 v1
  v3 = Rem v0 100
  v4 = Equal v3 0
  Branch v4 b1 b2
b1:
  Store(Reference+128) @object v1
  Return 0
b2:
  Return 1

With it:

Cycle.test(I)I
b0:
  v0 = Parameter(0)
  CheckStack
  v1 = Rem v0 100
  v2 = Equal v1 0
  Branch v2 b1 b2
b1:
  v3 = New(Cycle$Link) in Cycle.test(I)I at 34
  v4 = New(Cycle$Link) in Cycle.test(I)I at 34
  Store(Reference+8) v4 v3
  Store(Reference+8) v3 v4
  Store(Reference+128) @object v4
  Return 0
b2:
  Return 1

*/
