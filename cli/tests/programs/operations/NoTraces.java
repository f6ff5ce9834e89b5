// With this flag, no throwable has a stack trace.
//! vm = ["-XX:-StackTraceInThrowable"]
public class NoTraces {
    public static void main(String[] args) {
        try {
            System.out.println(args[0]);
        } catch (RuntimeException e) {
            System.out.println(e.getStackTrace().length + " " + new Error().getStackTrace().length);
        }
    }
}
