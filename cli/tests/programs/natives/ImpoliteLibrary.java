// A library that changes the floating-point mode, deletes its references oldest first, calls Java from a key's
// destructor, and has a thread in fgets at the end, when its own handlers must still run.
//! vm = ["-Xmx16m"]
//! status = 7
public class ImpoliteLibrary {
    static volatile double least = Double.MIN_NORMAL, one = 1, three = 3;

    static native boolean callWithMode(int bits);

    static native void leaveMode(int bits);

    static native int deleteInBatches();

    static native void callFromDestructor();

    static native void readForEver();

    static void compute() {
        System.out.println(least / 4 + " " + one / three);
    }

    static void log() {
        long sum = 0;
        // The loop is compiled, and then deoptimises.
        for (int i = 0; i < 200_000; i++) sum += i == 199_999 ? "last".length() : 1;
        System.out.println(sum + " in " + StackWalker.getInstance().walk(frames -> frames.findFirst()).get().getMethodName());
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("ImpoliteLibrary");
        System.out.println("C has its mode back: " + callWithMode(0x8040) + " " + callWithMode(0x4000));
        // By default `java` trusts a native method to leave the mode as it found it.
        if (System.getProperty("java.vm.vendor").equals("Cortado")) leaveMode(0xc040);
        compute();
        System.out.println("batches: " + deleteInBatches());
        callFromDestructor();
        readForEver();
        Thread.sleep(100);
        System.exit(7);
    }
}
