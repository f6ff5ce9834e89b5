import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongSupplier;

/** Frames of many shapes, which the stress modes deoptimise from outside. Each must give the same answer every time. */
public class ChosenFrames {
    record Pair(int left, long right) {
        Pair plus(int n) { return new Pair(left + n, right * 3 + n); }
    }

    static class Counter {
        long total;
        void add(int n) { if (n > 0) { total += n; add(n - 1); } }
    }

    static final Object LOCK = new Object();
    static final RuntimeException FAILURE = new RuntimeException();
    static final MethodHandle DROPS_RESULT;
    static long dropped;

    static {
        try {
            DROPS_RESULT = MethodHandles.lookup()
                    .findStatic(ChosenFrames.class, "noted", MethodType.methodType(long.class, int.class))
                    .asType(MethodType.methodType(void.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    // These recurse, so that some call of each is never inlined.
    static long wide(int n) { return n == 0 ? 1L << 40 : wide(n - 1) * 3 + n; }
    static float single(int n) { return n == 0 ? 0.5f : single(n - 1) * 1.25f + n; }
    static double real(int n) { return n == 0 ? 0.25 : n - real(n - 1) / 3; }
    static int[] array(int n) { return n == 0 ? new int[] {7} : new int[] {array(n - 1)[0] + n}; }
    static int fails(int n) { if (n == 0) throw FAILURE; return fails(n - 1) + 1; }
    static long noted(int n) { return dropped += n == 0 ? 1 : noted(n - 1) & 7; }
    static synchronized int nested(int n) { return n == 0 ? 0 : nested(n - 1) + (Thread.holdsLock(ChosenFrames.class) ? 1 : 0); }

    static long results() {
        long sum = 0;
        for (int i = 0; i < 300; i++) sum = sum * 31 + wide(i % 9) + (long) (i * 0.5 + single(i % 7) + real(i % 8)) + array(i % 6)[0];
        return sum;
    }

    static long exceptions() {
        long sum = 0;
        for (int i = 0; i < 200; i++) {
            try {
                try { sum += fails(i % 12); } finally { sum = sum * 3 + wide(5); }
            } catch (RuntimeException e) {
                sum += e == FAILURE ? i : -1;
            }
        }
        return sum;
    }

    static long scalars() {
        Pair pair = new Pair(1, 2);
        Long boxed = 1000L;
        for (int i = 0; i < 500; i++) {
            Pair other = new Pair(i, wide(i % 5));
            boxed += wide(4) + other.left() + other.right();
            pair = pair.plus(i);
        }
        for (int i = 0; i < 30_000; i++) pair = pair.plus(i);
        return pair.left() + pair.right() + boxed;
    }

    static long onTheStack(int i) {
        Counter counter = new Counter();
        int[] counts = new int[12];
        counts[i % 12] = i;
        counter.add(5 + i % 9);
        counter.add(3);
        return counter.total + counts[i % 7];
    }

    static long stackObjects() {
        long sum = 0;
        for (int i = 0; i < 500; i++) sum += onTheStack(i);
        return sum;
    }

    static long monitors() {
        long sum = 0;
        for (int i = 0; i < 200; i++) {
            Counter unseen = new Counter();
            synchronized (LOCK) {
                synchronized (unseen) { unseen.total = nested(i % 6); }
                sum += unseen.total + (Thread.holdsLock(LOCK) ? 1 : 0);
            }
        }
        return Thread.holdsLock(LOCK) || Thread.holdsLock(ChosenFrames.class) ? -1 : sum;
    }

    static long handles() {
        dropped = 0;
        try {
            for (int i = 0; i < 300; i++) DROPS_RESULT.invokeExact(i % 8);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        return dropped;
    }

    static final int[] DATA = new int[70_001];

    static long strips() {
        int[] data = DATA;
        int previous = 0, current = 1, sum = 0, same = 5;
        for (int i = 0; i < data.length; i++) {
            int next = previous + current;
            previous = current;
            current = next;
            same = 9;
            data[i] = next;
        }
        for (int i = 0; i < data.length; i++) sum += data[i];
        for (int i = data.length - 1; i >= 0; i -= 3) sum = sum * 31 + data[i];
        int i = 0, odd = 0, last = 0;
        while (i < data.length) {
            int value = data[i++];
            if ((value & 7) != 1) continue;
            last = value;
            odd++;
        }
        return ((long) sum << 32) + previous + same + odd + last;
    }

    static long uncounted() {
        long steps = 0;
        double mean = 0;
        for (long n = 1; n < 300; n++) {
            for (long x = n; x != 1; x = (x & 1) == 0 ? x / 2 : 3 * x + 1) mean += (x - mean) / ++steps;
        }
        return steps + (long) mean;
    }

    static void repeat(String name, LongSupplier work) {
        long first = work.getAsLong();
        for (int round = 0; round < 150; round++) {
            if (work.getAsLong() != first) throw new AssertionError(name + " differs in round " + round);
        }
        System.out.println(name + " " + first);
    }

    public static void main(String[] args) {
        repeat("results", ChosenFrames::results);
        repeat("exceptions", ChosenFrames::exceptions);
        repeat("scalars", ChosenFrames::scalars);
        repeat("stack objects", ChosenFrames::stackObjects);
        repeat("monitors", ChosenFrames::monitors);
        repeat("handles", ChosenFrames::handles);
        repeat("strips", ChosenFrames::strips);
        repeat("uncounted", ChosenFrames::uncounted);
    }
}
