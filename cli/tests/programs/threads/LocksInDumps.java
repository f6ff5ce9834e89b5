//! vm = ["-Xbatch"]
// A thread dump names the frame that took each monitor, also once the code is hot.
import java.lang.management.*;
import java.util.concurrent.CountDownLatch;

public class LocksInDumps {
    static class Account { long balance; synchronized void deposit(Ledger ledger, CountDownLatch gate) throws InterruptedException { balance++; record(ledger, gate); } }
    static class Ledger { long entries; }
    static void record(Ledger ledger, CountDownLatch gate) throws InterruptedException { synchronized (ledger) { ledger.entries++; gate.await(); } }

    static void dump(String when) throws Exception {
        CountDownLatch gate = new CountDownLatch(1);
        Thread teller = new Thread(() -> { try { ACCOUNT.deposit(LEDGER, gate); } catch (InterruptedException e) { } });
        teller.start();
        while (teller.getState() != Thread.State.WAITING) Thread.sleep(5);
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(new long[] {teller.getId()}, true, false)[0];
        java.util.Arrays.stream(info.getLockedMonitors()).map(m -> when + ": " + m.getClassName() + " locked in " + (m.getLockedStackFrame() == null ? "no frame" : m.getLockedStackFrame().getMethodName())).sorted().forEach(System.out::println);
        gate.countDown();
        teller.join();
    }
    static final Account ACCOUNT = new Account();
    static final Ledger LEDGER = new Ledger();
    public static void main(String[] args) throws Exception {
        dump("cold");
        CountDownLatch open = new CountDownLatch(0);
        for (int round = 0; round < 3; round++) { for (int i = 0; i < 5_000; i++) ACCOUNT.deposit(LEDGER, open); }
        dump("hot");
    }
}
