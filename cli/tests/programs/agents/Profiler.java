// What profilers ask of JVMTI: stack traces, CPU time, tags, the heap's objects, and events of the collector.
public class Profiler {
    static { System.loadLibrary("Profiler"); }

    static class Ticket {}

    /** Each gives a negative error code if JVMTI refuses. */
    static native int start();
    static native String topFrames(Thread thread, int count);
    static native long cpuNanos(Thread thread);
    static native int tag(Object object, long tag);
    static native int countInstances(Class<?> type);
    static native int collections();
    static native long sumOfFreedTags();
    static native String nameOfError(int code);

    static String outer() { return inner(); }

    static String inner() { return topFrames(Thread.currentThread(), 3); }

    public static void main(String[] args) throws Exception {
        System.out.println("started: " + start());
        String frames = null;
        for (int i = 0; i < 5_000; i++) frames = outer();
        System.out.println(frames);
        System.out.println("has run: " + (cpuNanos(Thread.currentThread()) > 0));
        System.out.println("not yet started: " + nameOfError((int) -cpuNanos(new Thread())));

        Ticket[] tickets = new Ticket[100];
        for (int i = 0; i < tickets.length; i++) tag(tickets[i] = new Ticket(), i + 1);
        System.out.println(countInstances(Ticket.class) + " tickets");
        int before = collections();
        java.util.Arrays.fill(tickets, 0, 10, null);
        for (int round = 0; round < 500 && sumOfFreedTags() < 55; round++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("freed tags add up to " + sumOfFreedTags() + ", collected: " + (collections() > before));
        System.out.println(countInstances(Ticket.class) + " tickets");
        java.lang.ref.Reference.reachabilityFence(tickets);
    }
}
