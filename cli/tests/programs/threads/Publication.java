// Litmus tests of the memory model: what a reader may see of an object that another thread has just published.
import java.util.concurrent.CyclicBarrier;
import java.util.function.IntSupplier;

public class Publication {
    static final int ROUNDS = 200_000;

    static class Frozen {
        final int first;
        final int[] rest;

        Frozen(int value) {
            first = value;
            rest = new int[] {value, -value};
        }
    }

    static class Plain {
        int first, second;
    }

    static Frozen racy;
    static volatile Plain released;
    static int data, left, right;
    static volatile int flag;
    static volatile long wide;
    static volatile boolean done;

    static synchronized void move(int amount) {
        left -= amount;
        right += amount;
    }

    static synchronized int total() {
        return left + right;
    }

    static void write(int i) {
        racy = new Frozen(i);
        Plain plain = new Plain();
        plain.first = plain.second = i;
        released = plain;
        data = i;
        flag = i;
        wide = i * 0x1_0000_0001L;
        move(i);
    }

    /** One bit for each outcome that is forbidden. */
    static int read() {
        Frozen frozen = racy;
        Plain plain = released;
        int before = data, seen = flag, after = data;
        long both = wide;
        return (frozen.first == 0 || frozen.rest[0] != frozen.first || frozen.rest[1] != -frozen.first ? 1 : 0)
            | (plain.first == 0 || plain.first != plain.second ? 2 : 0)
            | (after < seen || after < before ? 4 : 0)
            | (both >>> 32 != (int) both ? 8 : 0)
            | (total() != 0 ? 16 : 0);
    }

    /** Each thread is among the first to run these instructions, and all must get one result from each. */
    static Object[] resolve() {
        return new Object[] {"a literal of its own", (IntSupplier) () -> 1, Late.INSTANCE, Late[].class};
    }

    static class Late {
        static final Object INSTANCE = new Late();
    }

    public static void main(String[] args) throws Exception {
        write(1);
        Thread writer = new Thread(() -> {
            for (int i = 2; i < ROUNDS; i++) write(i);
            done = true;
        });
        writer.start();
        int forbidden = 0;
        for (int i = 0; i < ROUNDS || !done; i++) forbidden |= read();
        System.out.println("forbidden outcomes: " + forbidden);

        Object[][] results = new Object[4][];
        CyclicBarrier start = new CyclicBarrier(results.length);
        Thread[] racers = new Thread[results.length];
        for (int i = 0; i < racers.length; i++) {
            int mine = i;
            racers[i] = new Thread(() -> {
                try {
                    start.await();
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
                results[mine] = resolve();
            });
            racers[i].start();
        }
        for (Thread racer : racers) racer.join();
        for (Object[] result : results) {
            for (int i = 0; i < result.length; i++) System.out.print((result[i] == results[0][i]) + " ");
        }
        System.out.println();
    }
}
