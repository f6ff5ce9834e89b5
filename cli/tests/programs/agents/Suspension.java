// A suspended thread runs no further, whether it was computing or asleep.
//! max_jdk = 17
public class Suspension {
    static volatile long turns;

    @SuppressWarnings("removal")
    static void check(String name, Runnable turn) throws Exception {
        Thread thread = new Thread(() -> {
            while (!Thread.currentThread().isInterrupted()) {
                turn.run();
                turns++;
            }
        });
        thread.start();
        for (int round = 0; round < 10; round++) {
            long earlier = turns;
            while (turns == earlier) Thread.sleep(1);
            thread.suspend();
            long before = turns;
            System.gc();
            Thread.sleep(10);
            if (turns != before) throw new AssertionError(name + " has gone on");
            if (!java.lang.management.ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId()).isSuspended()) throw new AssertionError();
            thread.resume();
        }
        thread.interrupt();
        thread.join();
        System.out.println(name + " stops and goes on");
    }

    public static void main(String[] args) throws Exception {
        check("a loop", () -> {});
        check("a sleeper", () -> java.util.concurrent.locks.LockSupport.parkNanos(1_000_000));
    }
}
