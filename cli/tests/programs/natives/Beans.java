// The management beans: every attribute can be read, and a deadlock over a monitor and a lock is found.
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.*;

public class Beans {
    static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void meet(CountDownLatch latch) {
        latch.countDown();
        while (latch.getCount() > 0) Thread.yield();
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    public static void main(String[] args) throws Exception {
        long before = collections();
        System.gc();
        System.out.println("collections counted: " + (collections() > before));

        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        Set<String> types = new TreeSet<>();
        for (ObjectName name : server.queryNames(new ObjectName("java.lang:*"), null)) {
            types.add(name.getKeyProperty("type"));
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException optional) {
                    if (!(optional.getCause() instanceof UnsupportedOperationException) || optional.getMessage().contains("Cortado")) {
                        throw optional;
                    }
                }
            }
        }
        types.removeAll(List.of("Compilation", "MemoryManager"));
        System.out.println(types);

        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread parked = daemon("parked", () -> {
            synchronized (monitor) {
                meet(both);
                lock.lock();
            }
        });
        daemon("blocked", () -> {
            lock.lock();
            meet(both);
            synchronized (monitor) {
                lock.unlock();
            }
        });
        long[] ids;
        while ((ids = threads.findDeadlockedThreads()) == null) Thread.sleep(5);
        System.out.println("over monitors alone: " + Arrays.toString(threads.findMonitorDeadlockedThreads()));
        Arrays.sort(ids);
        for (ThreadInfo info : threads.getThreadInfo(ids, true, true)) {
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                    + " of " + info.getLockOwnerName() + ", holds " + info.getLockedMonitors().length + " and "
                    + info.getLockedSynchronizers().length + ", in " + info.getStackTrace()[0].getMethodName().replaceAll("\\d", ""));
        }
        System.out.println("depth: " + threads.getThreadInfo(parked.getId(), 2).getStackTrace().length);
        System.out.println("unknown: " + threads.getThreadInfo(1 << 30) + " " + threads.getThreadCpuTime(1 << 30));
        System.out.println("all: " + (threads.dumpAllThreads(true, true).length == threads.getThreadCount()));
        long start = threads.getCurrentThreadCpuTime();
        while (threads.getCurrentThreadCpuTime() < start + 20_000_000) Thread.onSpinWait();
        System.out.println("cpu: " + (threads.getThreadCpuTime(parked.getId()) > 0) + " "
                + (threads.getCurrentThreadUserTime() > 0));
    }
}
