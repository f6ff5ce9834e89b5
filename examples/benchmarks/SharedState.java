// args: 1300000
// interpreter args: 170000

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Two threads allocate payments and pass them through a synchronized queue into a ConcurrentHashMap.
 * Each payment is settled once and sums commute, so the result does not depend on the schedule.
 */
public class SharedState {
    record Payment(int account, int[] amounts) {
        long total() {
            long total = 0;
            for (int amount : amounts) {
                total += amount;
            }
            return total;
        }
    }

    static final class Backlog {
        private final Deque<Payment> payments = new ArrayDeque<>();

        synchronized void add(Payment payment) {
            payments.addLast(payment);
        }

        synchronized Payment takeIfMoreThan(int size) {
            return payments.size() > size ? payments.removeFirst() : null;
        }
    }

    final Backlog backlog = new Backlog();
    final Map<Integer, Long> balances = new ConcurrentHashMap<>();

    void work(int seed, int payments) {
        Random random = new Random(seed);
        for (int i = 0; i < payments; i++) {
            int[] amounts = new int[1 + random.nextInt(12)];
            for (int j = 0; j < amounts.length; j++) {
                amounts[j] = (i + j) % 1_000;
            }
            backlog.add(new Payment(random.nextInt(20_000), amounts));
            if (i % 16 == 0) {
                settleDownTo(1_000);
            }
        }
    }

    void settleDownTo(int size) {
        Payment payment;
        while ((payment = backlog.takeIfMoreThan(size)) != null) {
            balances.merge(payment.account(), payment.total(), Long::sum);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        int payments = Integer.parseInt(args[0]);
        SharedState bank = new SharedState();
        Thread first = new Thread(() -> bank.work(1, payments));
        Thread second = new Thread(() -> bank.work(2, payments));
        first.start();
        second.start();
        first.join();
        second.join();
        bank.settleDownTo(0);
        long checksum = 0;
        for (Map.Entry<Integer, Long> entry : bank.balances.entrySet()) {
            checksum += (entry.getKey() + 1) * entry.getValue();
        }
        System.out.println("accounts " + bank.balances.size() + ", checksum " + checksum);
    }
}
