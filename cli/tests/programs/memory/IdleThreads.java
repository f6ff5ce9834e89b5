// The numbers that sleeping threads leave on their stacks, such as how long they have slept, keep no dead array alive.
//! vm = ["-Xmx64m"]
import java.util.concurrent.CountDownLatch;

public class IdleThreads {
    static final int SLEEPERS = 12;

    public static void main(String[] args) throws Exception {
        CountDownLatch rested = new CountDownLatch(SLEEPERS);
        Object never = new Object();
        for (int i = 1; i <= SLEEPERS; i++) {
            int millis = i * 10;
            Thread sleeper = new Thread(() -> {
                try {
                    synchronized (never) {
                        never.wait(millis);
                        rested.countDown();
                        never.wait();
                    }
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
            sleeper.setDaemon(true);
            sleeper.start();
        }
        rested.await();
        for (int round = 0; round < 4; round++) {
            Thread user = new Thread(() -> System.out.println(new byte[40 << 20].length));
            user.start();
            user.join();
        }
    }
}
