//! vm = ["-Xmx16m", "-Xbatch"]
import java.util.concurrent.Semaphore;

/** Threads that wait in a method whose array is on the stack take no room in the heap for it. */
public class StackObjectRegions {
    static final int THREADS = 500;
    static final Semaphore ARRIVED = new Semaphore(0), GATE = new Semaphore(0);
    static byte[][] data;

    static int handle(int request) {
        int[] scratch = new int[8];
        scratch[request & 7] = request;
        ARRIVED.release();
        GATE.acquireUninterruptibly();
        return scratch[request * 3 & 7];
    }

    public static void main(String[] args) {
        GATE.release(10_000);
        for (int i = 0; i < 10_000; i++) handle(i);
        ARRIVED.drainPermits();
        for (int i = 0; i < THREADS; i++) new Thread(() -> handle(1)).start();
        ARRIVED.acquireUninterruptibly(THREADS);
        try {
            data = new byte[9_000][1000];
            System.out.println("9 MB of data fit");
        } finally {
            GATE.release(THREADS);
        }
    }
}
