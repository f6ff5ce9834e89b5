// StackWalker across batches, inside another walk and with each option; and the stack of another thread.
import java.lang.StackWalker.Option;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

public class StackWalks {
    static <T> T below(int depth, Supplier<T> action) { return depth == 0 ? action.get() : below(depth - 1, action); }

    static List<String> names(Option... options) {
        return StackWalker.getInstance(EnumSet.of(Option.RETAIN_CLASS_REFERENCE, options)).walk(frames -> frames
                .map(frame -> frame.getClassName().replaceAll("(\\$\\d+)?/.*", "") + "." + frame.getMethodName()
                        + frame.getDescriptor() + ":" + frame.getLineNumber()).toList());
    }

    /** The outer walk fetches its later batches while the inner one is in progress. */
    static String interleaved() {
        StackWalker walker = StackWalker.getInstance();
        return walker.walk(outer -> {
            Iterator<StackWalker.StackFrame> rest = outer.iterator();
            return walker.walk(inner -> {
                Map<String, Integer> counts = new TreeMap<>();
                rest.forEachRemaining(frame -> counts.merge(frame.getMethodName(), 1, Integer::sum));
                return counts + " " + inner.filter(frame -> frame.getMethodName().equals("below")).count();
            });
        });
    }

    public static void main(String[] args) throws Exception {
        System.out.println(below(1, () -> names()).toString());
        System.out.println(below(1, () -> names(Option.SHOW_HIDDEN_FRAMES)).toString());
        var names = StackWalks.class.getDeclaredMethod("names", Option[].class);
        System.out.println(names.invoke(null, (Object) new Option[0]));
        System.out.println(names.invoke(null, (Object) new Option[] {Option.SHOW_REFLECT_FRAMES}));
        for (int depth : new int[] {0, 3, 4, 5, 6, 40, 1500}) System.out.println(below(depth, StackWalks::interleaved));
        try {
            StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
        } catch (IllegalCallerException e) {
            System.out.println(e);
        }
        try {
            StackWalker.getInstance().walk(frames -> frames).count();
        } catch (IllegalStateException e) {
            System.out.println(e);
        }

        CountDownLatch done = new CountDownLatch(1);
        Thread other = new Thread() {
            @Override public void run() {
                try { done.await(); } catch (InterruptedException e) { throw new Error(e); }
            }
        };
        System.out.println("new: " + other.getStackTrace().length);
        other.start();
        while (other.getState() != Thread.State.WAITING) Thread.sleep(1);
        for (StackTraceElement element : other.getStackTrace()) System.out.println(element.getModuleName() + " " + element.getMethodName() + ":" + element.getLineNumber());
        done.countDown();
        other.join();
        System.out.println("ended: " + other.getStackTrace().length);
    }
}
