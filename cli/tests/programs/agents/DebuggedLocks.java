// Code that is compiled to show its locals to a debugger takes the slow ways into a monitor like any other.
//! vm = ["-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"]
public class DebuggedLocks {
    long total;

    void add(int amount, int entries) {
        synchronized (this) {
            total += amount;
            if (entries > 1) add(amount, entries - 1);
        }
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int round = 0; round < 20_000; round++) {
            DebuggedLocks account = new DebuggedLocks();
            // An object with a hash has no room for a thin lock, and nor has one that is entered this often.
            if (round % 2 == 0) account.hashCode();
            account.add(round, round % 500 == 1 ? 200 : 2);
            sum += account.total;
        }
        System.out.println(sum);
    }
}
