// Threads that contend for one lock cannot deadlock, so ThreadMXBean never reports a deadlock among them.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.ReentrantLock;

public class PhantomDeadlock {
    static volatile boolean stop;
    static long counter;

    static void watch(String kind, Runnable step) throws InterruptedException {
        stop = false;
        Thread[] workers = new Thread[6];
        for (int i = 0; i < workers.length; i++) {
            workers[i] = new Thread(() -> { while (!stop) step.run(); });
            workers[i].start();
        }
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        long[] found = null;
        for (long end = System.nanoTime() + 500_000_000L; found == null && System.nanoTime() < end; ) {
            found = bean.findDeadlockedThreads();
            Thread.sleep(1);
        }
        stop = true;
        for (Thread worker : workers) worker.join();
        System.out.println(kind + ": " + (found == null ? "no deadlock" : "deadlock reported"));
    }

    public static void main(String[] args) throws InterruptedException {
        Object monitor = new Object();
        watch("monitor", () -> { synchronized (monitor) { counter++; Thread.yield(); } });
        ReentrantLock lock = new ReentrantLock();
        watch("lock", () -> { lock.lock(); try { counter++; Thread.yield(); } finally { lock.unlock(); } });
    }
}
