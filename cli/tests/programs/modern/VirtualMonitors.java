// From JDK 24 a virtual thread gives its carrier up while it holds a monitor, is blocked on one, or waits.
//! jdk = 25
//! vm = ["-Djdk.virtualThreadScheduler.parallelism=2", "-Djdk.virtualThreadScheduler.maxPoolSize=2"]
//! args = ["2000"]
//! small = ["60"]
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;

public class VirtualMonitors {
    interface Job {
        void run() throws Exception;
    }

    static Thread start(boolean isVirtual, Job job) {
        return (isVirtual ? Thread.ofVirtual() : Thread.ofPlatform()).start(() -> {
            try {
                job.run();
            } catch (Exception e) {
                System.out.println(e);
            }
        });
    }

    static void await(Thread thread, Thread.State state) throws Exception {
        while (thread.getState() != state) Thread.sleep(1);
    }

    static class Account {
        long total;
        double weighted;

        synchronized void add(int amount, double weight, int entries) {
            if (entries > 1) {
                add(amount, weight, entries - 1);
                return;
            }
            long before = total;
            if (amount % 3 == 0) Thread.yield();
            if (!Thread.holdsLock(this)) throw new AssertionError("the lock is lost");
            total = before + amount;
            weighted += weight;
        }
    }

    /** Much is live in registers at each lock. */
    static long pay(Account account, Object gate, int rounds) {
        long a = 1, b = 2, c = 3;
        double weight = 0.5;
        for (int i = 0; i < rounds; i++) {
            a += i;
            b ^= a << 3;
            account.add(i, weight, i % 50 == 0 ? 200 : 1);
            synchronized (gate) {
                if (i % 7 == 0) Thread.yield();
                c += b * 5 + a;
            }
            weight += 0.25;
        }
        return a + b + c + (long) weight;
    }

    static void contend(int rounds) throws Exception {
        Account account = new Account();
        Object gate = new Object();
        gate.hashCode();
        long[] results = new long[20];
        List<Thread> all = new ArrayList<>();
        for (int i = 0; i < results.length; i++) {
            int number = i;
            all.add(start(i % 7 != 0, () -> results[number] = pay(account, gate, rounds)));
        }
        for (Thread thread : all) thread.join();
        System.out.println(account.total + " " + account.weighted + " " + Arrays.stream(results).distinct().boxed().toList());
    }

    static int turn;

    static void takeTurns(int rounds) throws Exception {
        Object lock = new Object();
        List<Thread> all = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            int number = i;
            Object own = new Object();
            all.add(start(i != 3, () -> {
                for (int round = 0; round < rounds; round++) {
                    synchronized (own) {
                        synchronized (lock) {
                            synchronized (lock) {
                                while (turn % 6 != number) lock.wait(number % 2);
                            }
                            turn++;
                            lock.notifyAll();
                        }
                        own.notify();
                    }
                }
            }));
        }
        for (Thread thread : all) thread.join();
        System.out.println(turn);
    }

    static void states() throws Exception {
        Object lock = new Object(), kept = new StringBuilder();
        Thread waiter = start(true, () -> {
            synchronized (kept) {
                synchronized (lock) {
                    lock.wait(5);
                    try {
                        lock.wait();
                    } catch (InterruptedException e) {
                        String place = e.getStackTrace()[0].getMethodName();
                        System.out.println(place + " " + Thread.holdsLock(lock) + " " + Thread.interrupted());
                    }
                }
            }
        });
        await(waiter, Thread.State.WAITING);
        System.out.println(waiter.getStackTrace()[0].getMethodName());
        Thread blocked = start(true, () -> {
            synchronized (kept) {
                System.out.println("entered");
            }
        });
        await(blocked, Thread.State.BLOCKED);
        Path dump = Path.of("threads.txt").toAbsolutePath();
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        bean.dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        Files.readAllLines(dump).stream().filter(line -> line.contains("<java.lang.StringBuilder@"))
            .map(line -> line.replaceAll("@.*", "").trim()).sorted().forEach(System.out::println);
        synchronized (lock) {
            waiter.interrupt();
            await(waiter, Thread.State.BLOCKED);
        }
        waiter.join();
        blocked.join();
    }

    public static void main(String[] args) throws Exception {
        contend(Integer.parseInt(args[0]));
        takeTurns(Integer.parseInt(args[0]) / 4);
        states();
    }
}
