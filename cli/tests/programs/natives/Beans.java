// The management beans: every attribute can be read, a deadlock is found, locks are listed and listeners are told.
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.*;
import javax.management.openmbean.CompositeData;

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

    /** Nobody waits for these. A compiled frame's are listed with no frame, so only the class's depth is shown. */
    static synchronized void showOwnLocks(ThreadMXBean threads) {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        List<Object> outer = new ArrayList<>(), inner = new LinkedList<>();
        escaped = List.of(lock, outer, inner);
        synchronized (outer) {
            synchronized (inner) {
                ThreadInfo info = threads.getThreadInfo(new long[] {Thread.currentThread().getId()}, true, true)[0];
                Set<String> held = new TreeSet<>();
                for (MonitorInfo monitor : info.getLockedMonitors()) {
                    StackTraceElement frame = monitor.getLockedStackFrame();
                    boolean isPlaced = frame != null && frame.getMethodName().equals("showOwnLocks");
                    boolean mayLackFrame = !monitor.getClassName().equals("java.lang.Class");
                    held.add(monitor.getClassName() + " " + (isPlaced || frame == null && mayLackFrame));
                }
                System.out.println(held + " " + info.getLockedSynchronizers().length);
            }
        }
    }

    static volatile Object escaped;

    static void showListeners() throws Exception {
        BlockingQueue<String> causes = new LinkedBlockingQueue<>(), crossings = new LinkedBlockingQueue<>();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notice, unused) -> {
                var info = GarbageCollectionNotificationInfo.from((CompositeData) notice.getUserData());
                if (info.getGcCause().equals("System.gc()")) {
                    causes.add(info.getGcAction() + " " + info.getGcInfo().getMemoryUsageAfterGc().containsKey("Metaspace"));
                }
            }, null, null);
        }
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean())
                .addNotificationListener((notice, unused) -> crossings.add(notice.getType()), null, null);
        MemoryPoolMXBean heap = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()).findAny().get();
        heap.setUsageThreshold(1);
        heap.setCollectionUsageThreshold(1);
        System.gc();
        Set<String> kinds = new TreeSet<>();
        while (kinds.size() < 2) kinds.add(crossings.take());
        System.out.println(causes.take() + " " + kinds + " " + heap.getUsageThresholdCount());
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

        showOwnLocks(threads);
        System.out.println("unmeasured: " + threads.getThreadInfo(parked.getId()).getWaitedTime());
        threads.setThreadContentionMonitoringEnabled(true);
        Thread.sleep(30);
        System.out.println("waited: " + (threads.getThreadInfo(Thread.currentThread().getId()).getWaitedTime() >= 25));
        showListeners();
    }
}
