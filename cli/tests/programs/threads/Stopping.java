//! max_jdk = 17
// Thread.stop reaches a thread wherever it is, interpreted or compiled, and leaves its locks and locals in order.
import java.util.concurrent.locks.LockSupport;

@SuppressWarnings({"deprecation", "removal"})
public class Stopping {
    interface Work {
        void run() throws InterruptedException;
    }

    static final class Counter {
        long count;
    }

    static final Object LOCK = new Object();
    static volatile boolean started;
    static volatile boolean never;

    static void spin() {
        started = true;
        while (!never) {}
    }

    static void countUnderLocks() {
        Counter counter = new Counter();
        try {
            synchronized (LOCK) {
                synchronized (counter) {
                    started = true;
                    do counter.count++; while (!never);
                }
            }
        } catch (ThreadDeath death) {
            System.out.println("  " + (counter.count >= 0) + " " + Thread.holdsLock(LOCK) + " " + Thread.holdsLock(counter));
            throw death;
        }
    }

    static long recurse(int depth) {
        return depth == 0 ? 1 : recurse(depth - 1) + recurse(depth - 1);
    }

    static void stop(String name, Work work) throws InterruptedException {
        for (int millis : new int[] {5, 200}) {
            started = false;
            Thread victim = new Thread(() -> {
                try {
                    work.run();
                } catch (ThreadDeath | InterruptedException thrown) {
                    System.out.println(name + ": " + thrown);
                }
            });
            victim.start();
            while (!started) Thread.yield();
            Thread.sleep(millis);
            victim.stop();
            victim.join();
            victim.stop();
            synchronized (LOCK) {}
        }
    }

    public static void main(String[] args) throws InterruptedException {
        stop("spinning", Stopping::spin);
        stop("locked", Stopping::countUnderLocks);
        stop("recursing", () -> {
            started = true;
            recurse(60);
        });
        stop("allocating", () -> {
            started = true;
            while (new int[20][20].length > 0) {}
        });
        stop("sleeping", () -> {
            started = true;
            Thread.sleep(600_000);
        });
        stop("waiting", () -> {
            synchronized (LOCK) {
                started = true;
                LOCK.wait();
            }
        });
        stop("parked", () -> {
            started = true;
            while (true) LockSupport.park();
        });
    }
}
