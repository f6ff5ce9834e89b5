// The cause in a NullPointerException's message, in the corners: no debug information, long chains, merged paths.
//! javac = ["-g:none"]
import java.util.function.Supplier;

public class NullCauses {
    NullCauses next;
    NullCauses[] all;
    long wide;
    static NullCauses[][][][][][][] deep = new NullCauses[1][1][1][1][1][1][1];
    static int[] indices = {0};
    static long sink;

    interface Action { void run() throws Throwable; }

    static void attempt(Action action) {
        try {
            action.run();
            System.out.println("nothing");
        } catch (Throwable e) {
            System.out.println(e);
        }
    }

    static int zero() { return 0; }
    static Object nothing(StringBuilder a, Object[] b, String[][] c, java.util.List<String> d, double e) { return null; }
    static void first(NullCauses it) { sink = it.wide; }
    static void afterWide(long a, double b, NullCauses it) { it.wide = a; }
    void second(int a, NullCauses it) { sink = it.wide; }
    void own() { sink = next.wide; }
    static void reassigned(NullCauses it) { it = it.next; sink = it.wide; }
    static void either(boolean choice, NullCauses a, NullCauses b) { sink = (choice ? a : b).wide; }
    static void eitherField(boolean choice, NullCauses a) { sink = (choice ? a : a).next.wide; }
    static void loop(NullCauses it) { for (int i = 0; i < 3; i++) { sink = it.wide; it = it.next; } }
    static void handler(NullCauses it) { try { throw new Error(); } catch (Error e) { sink = it.wide; } }
    static void chosen(int key, int[] a) { switch (key) { case 1 -> sink++; case 9 -> a[key]++; default -> sink--; } }
    // A parameter that any path has stored to is named as a local.
    static void storedOnOnePath(NullCauses it, boolean choice) { if (choice) it = null; sink = it.wide; }
    static void storedOnOtherPath(NullCauses it, boolean choice) { if (choice) sink++; else it = null; sink = it.wide; }
    static void storedInOneCase(NullCauses it, int key) {
        switch (key) { case 0: sink++; break; case 1: sink--; break; default: it = null; }
        sink = it.wide;
    }
    // But HotSpot carries a store neither round a loop nor into a handler.
    static void storedInLoop(NullCauses it, int n) { while (n-- > 0) it = it.next; sink = it.wide; }
    static void storedBeforeThrow(NullCauses it) {
        try { it = null; throw new Error(); } catch (Error e) { sink = it.wide; }
    }

    public static void main(String[] args) {
        NullCauses one = new NullCauses(), chain = null;
        for (int i = 0; i < 7; i++) { NullCauses head = new NullCauses(); head.next = chain; chain = head; }
        NullCauses seven = chain;
        attempt(() -> first(null));
        attempt(() -> afterWide(1, 2, null));
        attempt(() -> one.second(1, null));
        attempt(one::own);
        attempt(() -> reassigned(one));
        attempt(() -> either(true, null, null));
        attempt(() -> eitherField(true, one));
        attempt(() -> loop(one));
        attempt(() -> handler(null));
        attempt(() -> chosen(9, null));
        attempt(() -> storedOnOnePath(null, false));
        attempt(() -> storedOnOtherPath(null, true));
        attempt(() -> storedInOneCase(null, 0));
        attempt(() -> storedInLoop(one, 1));
        attempt(() -> storedBeforeThrow(one));
        attempt(() -> sink = seven.next.next.next.next.next.next.next.wide);
        attempt(() -> sink = deep[0][0][0][0][0][0][0].wide);
        attempt(() -> sink = (new NullCauses[400])[300].wide);
        attempt(() -> { NullCauses[] a = new NullCauses[70000]; sink = a[69000].wide; });
        attempt(() -> { NullCauses[] a = new NullCauses[2]; sink = a[indices[indices[0]]].wide; });
        attempt(() -> { NullCauses[] a = new NullCauses[2]; sink = a[zero()].wide; });
        attempt(() -> { NullCauses[] a = new NullCauses[2]; int i = 0; sink = a[i + 1].wide; });
        attempt(() -> sink = ((NullCauses) nothing(null, null, null, null, 0)).wide);
        attempt(() -> ((Supplier<NullCauses>) NullCauses::new).get().all.clone());
        attempt(() -> ((StringBuilder) null).append("x", 0, 1));
        attempt(() -> ((String) null).contentEquals(new StringBuffer()));
        attempt(() -> ((Object) null).wait(1, 2));
        attempt(() -> { boolean[] a = null; a[0] = true; });
        attempt(() -> { char[] a = null; sink = a[0]; });
        attempt(() -> { short[] a = null; a[0] += 1; });
        attempt(() -> { float[] a = null; a[0] = 1; });
        attempt(() -> { Object[] a = null; a[0] = one; });
        attempt(() -> { Integer key = null; switch (key) { default: } });
        attempt(() -> { for (Object it : (Iterable<?>) null) sink++; });
        attempt(() -> { java.util.function.ToIntFunction<String> length = String::length; length.applyAsInt(null); });
        attempt(() -> System.arraycopy(null, 0, null, 0, 0));
        attempt(() -> NullPointerException.class.getConstructor().newInstance().getMessage().length());
        attempt(() -> { java.lang.invoke.MethodHandle handle = null; handle.invokeExact(1L, "x"); });
        attempt(() -> { try { first(null); } catch (NullPointerException e) { throw e.fillInStackTrace(); } });
    }
}
