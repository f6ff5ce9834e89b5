/** What the timed classes call. */
public class Timer {
    public static void record(String method, long nanoseconds) {
        if (nanoseconds < 0) throw new AssertionError(method + " took " + nanoseconds + " ns");
    }
}
