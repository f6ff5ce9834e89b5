// Virtual threads share two carriers, far more of them than there could be OS threads, and can be looked at meanwhile.
//! jdk = 21
//! vm = ["-Djdk.virtualThreadScheduler.parallelism=2", "-Djdk.virtualThreadScheduler.maxPoolSize=2"]
//! args = ["50000"]
//! small = ["300"]
import java.security.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

public class VirtualYields {
    static final ThreadLocal<Integer> NUMBER = new ThreadLocal<>();
    static volatile boolean isSpinning, mayStop;

    static int descend(int depth, Thread self, int number) {
        if (depth % 5 == 0) Thread.yield();
        int below = depth == 0 ? 0 : descend(depth - 1, self, number);
        if (Thread.currentThread() != self || NUMBER.get() != number) throw new AssertionError("it is another thread");
        return below + depth;
    }

    @SuppressWarnings("removal")
    static void allWaitAtOnce(int count) {
        CountDownLatch arrived = new CountDownLatch(count);
        LongAdder sum = new LongAdder();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < count; i++) {
                int number = i;
                PrivilegedExceptionAction<Integer> action = () -> {
                    arrived.countDown();
                    arrived.await();
                    return descend(number % 23, Thread.currentThread(), number);
                };
                threads.submit(() -> {
                    NUMBER.set(number);
                    sum.add(number % 2 == 0 ? action.run() : AccessController.doPrivileged(action));
                    return null;
                });
            }
        }
        System.out.println(sum);
    }

    static List<String> ownMethods(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(it -> it.getClassName().equals("VirtualYields")).map(it -> it.getMethodName()).toList();
    }

    static void parkThenSpin() {
        while (!Thread.interrupted()) LockSupport.park();
        spin();
    }

    static void spin() {
        isSpinning = true;
        while (!mayStop) Thread.onSpinWait();
    }

    static void traces() throws Exception {
        Thread thread = Thread.ofVirtual().unstarted(VirtualYields::parkThenSpin);
        System.out.println(thread.getStackTrace().length);
        thread.start();
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        StackTraceElement[] parked = thread.getStackTrace();
        System.out.println(ownMethods(parked) + " " + parked[0].getMethodName() + " " + parked[parked.length - 1].getClassName());
        thread.interrupt();
        while (!isSpinning) Thread.sleep(1);
        StackTraceElement[] running = thread.getStackTrace();
        System.out.println(ownMethods(running) + " " + running[running.length - 1].getClassName());
        Thread.getAllStackTraces().forEach((carrier, trace) -> {
            if (carrier != Thread.currentThread() && !ownMethods(trace).isEmpty()) System.out.println("shown by " + carrier);
        });
        mayStop = true;
        thread.join();
        System.out.println(thread.getStackTrace().length);
    }

    static int bottomless(int depth) {
        if (depth == 100) Thread.yield();
        return bottomless(depth + 1) + 1;
    }

    static void overflows() throws Exception {
        Thread.startVirtualThread(() -> {
            try {
                bottomless(0);
            } catch (StackOverflowError e) {
                Thread.yield();
                StackTraceElement[] trace = new Throwable().getStackTrace();
                System.out.println("overflowed, and goes on with " + trace.length + " frames");
            }
        }).join();
    }

    public static void main(String[] args) throws Exception {
        allWaitAtOnce(Integer.parseInt(args[0]));
        traces();
        overflows();
    }
}
