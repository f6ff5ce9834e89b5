// How virtual threads look from outside: lists, counts, ids, states, stack traces and stack walks.
//! jdk = 21
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class ThreadViews {
    static volatile boolean released;

    static void linger(CountDownLatch started) {
        System.out.println("walk: " + StackWalker.getInstance().walk(frames -> frames.findFirst().orElseThrow().getMethodName()));
        started.countDown();
        while (!released) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        Thread virtual = Thread.startVirtualThread(() -> linger(started));
        started.await();
        while (virtual.getState() != Thread.State.WAITING) Thread.sleep(0, 500_000);

        System.out.println("group: " + virtual.getThreadGroup().getName());
        System.out.println("listed: " + Thread.getAllStackTraces().containsKey(virtual));
        System.out.println("managed: " + ManagementFactory.getThreadMXBean().getThreadInfo(virtual.threadId()));
        System.out.println("in linger: " + Arrays.stream(virtual.getStackTrace()).anyMatch(it -> it.getMethodName().equals("linger")));
        System.out.println("hidden frames: " + Arrays.stream(virtual.getStackTrace()).anyMatch(it -> it.getClassName().contains("$$Lambda")));
        Set<Thread> all = new HashSet<>(Thread.getAllStackTraces().keySet());
        all.add(virtual);
        System.out.println("ids are distinct: " + (all.stream().map(Thread::threadId).distinct().count() == all.size()));
        System.out.println("main: " + Thread.currentThread() + " " + Thread.currentThread().getState());

        released = true;
        LockSupport.unpark(virtual);
        virtual.join();
        System.out.println("ended: " + virtual.getStackTrace().length + " frames, group " + virtual.getThreadGroup());
    }
}
