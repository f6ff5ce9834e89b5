// The JDK's internal continuations: frames of every shape yield, survive collections, and go on on another thread.
//! jdk = 21
//! javac = ["--add-exports", "java.base/jdk.internal.vm=ALL-UNNAMED"]
//! vm = ["--add-exports", "java.base/jdk.internal.vm=ALL-UNNAMED"]
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;
import jdk.internal.vm.*;

public class Continuations {
    static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");

    static void pause() {
        Continuation.yield(OUTER);
    }

    /** Runs it to its end, and says how often it has yielded. */
    static int finish(Runnable body, int collectEvery) {
        Continuation continuation = new Continuation(OUTER, body);
        int yields = -1;
        while (!continuation.isDone()) {
            continuation.run();
            if (++yields % collectEvery == collectEvery - 1) System.gc();
        }
        return yields;
    }

    static double mixed(int depth, long wide, float narrow, String text, byte small) {
        if (depth == 0) {
            pause();
            return narrow;
        }
        int[] mine = {depth, small};
        double below = mixed(depth - 1, wide * 3 + 1, narrow + 0.5f, text + depth % 7, (byte) (small - 9));
        if (depth % 11 == 0) pause();
        return below + wide % 1000 + text.length() + mine[0] * mine[1];
    }

    static long many(int depth, int a, long b, Object c, int d, int e, long f, Object g, int h, int i, long j, int k, int l,
            int m, int n, Object o, double p) {
        pause();
        long below = depth == 0 ? 0 : many(depth - 1, n, f, o, a, d, j, c, e, h, b + 1, i, k, l, m + 1, g, p * 2);
        return below * 31 + a + b + d + e + f + h + i + j + k + l + m + n + (long) p + ("" + c + g + o).hashCode();
    }

    static byte negative(int depth) {
        if (depth > 0) return (byte) (negative(depth - 1) - 3);
        pause();
        return -1;
    }

    static int thrower(int depth, StringBuilder log) {
        try {
            if (depth > 0) return thrower(depth - 1, log) + 1;
            pause();
            throw new IllegalStateException("from below");
        } finally {
            if (depth % 10 == 0) {
                pause();
                log.append(depth).append(' ');
            }
        }
    }

    /** It is entered at its loop, and meets a new class late. */
    static long longLoop(int trips) {
        long sum = 0;
        for (int i = 0; i < trips; i++) {
            Object item = i < trips - 3000 ? (Object) i : "s" + i;
            if (i % 1000 == 0) pause();
            sum += item.hashCode();
        }
        return sum;
    }

    static void shapes() {
        long[] sums = new long[4];
        for (int round = 0; round < 300; round++) {
            int depth = round % 40, collectEvery = round % 60 == 59 ? 9 : 1000;
            finish(() -> sums[0] += (long) mixed(depth, 1L << 40, 1, "t", (byte) 5), collectEvery);
            finish(() -> sums[1] += many(depth, 1, 2, "c", 4, 5, 6, 'g', 8, 9, 10, 11, 12, 13, 14, List.of(15), 1), collectEvery);
            finish(() -> sums[2] += negative(depth), 1000);
        }
        int yields = finish(() -> sums[3] = longLoop(300_000), 100);
        System.out.println(Arrays.toString(sums) + " " + yields);
        StringBuilder log = new StringBuilder();
        for (int round = 0; round < 300; round++) {
            log.setLength(0);
            try {
                finish(() -> thrower(35, log), 1000);
            } catch (IllegalStateException e) {
                log.append(e.getMessage());
            }
        }
        System.out.println(log);
    }

    static void changesThreads() throws Exception {
        double[] result = new double[1];
        Continuation continuation = new Continuation(OUTER, () -> result[0] = mixed(100, 7, 2, "", (byte) 0));
        while (!continuation.isDone()) {
            Thread next = new Thread(continuation::run);
            next.start();
            next.join();
        }
        System.out.println(result[0]);
    }

    static void nests() {
        List<String> log = new ArrayList<>();
        int yields = finish(() -> {
            Continuation inner = new Continuation(INNER, () -> {
                log.add("begun");
                Continuation.yield(INNER);
                log.add("through both");
                pause();
                log.add("back");
            });
            while (!inner.isDone()) {
                inner.run();
                log.add("inner left");
            }
        }, 1);
        System.out.println(log + " " + yields);
    }

    static class Initialiser {
        static {
            tryToYield("initialiser");
        }
    }

    static void tryToYield(String place) {
        boolean isPinned = Continuation.isPinned(OUTER);
        try {
            pause();
            System.out.println(place + ": yields");
        } catch (IllegalStateException e) {
            // HotSpot overlooks an initialiser when it is only asked.
            System.out.println(place + ": " + e.getMessage() + " " + (isPinned || place.equals("initialiser")));
        }
    }

    static void pins() {
        finish(() -> {
            synchronized (OUTER) {
                tryToYield("synchronized");
            }
            Continuation.pin();
            tryToYield("critical");
            Continuation.unpin();
            new Initialiser();
            try {
                MethodType type = MethodType.methodType(void.class, String.class);
                MethodHandles.lookup().findStatic(Continuations.class, "tryToYield", type).invokeExact("handle");
                Continuation.unpin();
            } catch (Throwable e) {
                System.out.println(e.getClass());
            }
        }, 1000);
    }

    static void showsFrames() {
        Continuation parked = new Continuation(OUTER, () -> negative(20));
        parked.run();
        System.out.println(Arrays.stream(parked.getStackTrace()).filter(it -> it.getMethodName().equals("negative")).count());
        finish(() -> System.out.println(countAfterYield(30)), 1000);
    }

    /** Most of its callers are still frozen when it looks. */
    static long countAfterYield(int depth) {
        if (depth > 0) return countAfterYield(depth - 1);
        pause();
        long traced = Arrays.stream(new Throwable().getStackTrace()).filter(it -> it.getMethodName().startsWith("count")).count();
        return 100 * traced + StackWalker.getInstance().walk(all -> all.filter(it -> it.getMethodName().startsWith("count")).count());
    }

    static void isGarbage() {
        List<WeakReference<Object>> held = new ArrayList<>();
        Continuation parked = new Continuation(OUTER, () -> {
            Object mine = new int[100];
            held.add(new WeakReference<>(mine));
            pause();
            System.out.println(mine);
        });
        parked.run();
        System.gc();
        System.out.println("kept " + (held.get(0).get() != null) + " " + parked.isDone());
        parked = null;
        System.gc();
        System.out.println("kept " + (held.get(0).get() != null));
    }

    public static void main(String[] args) throws Exception {
        shapes();
        changesThreads();
        nests();
        pins();
        showsFrames();
        isGarbage();
    }
}
