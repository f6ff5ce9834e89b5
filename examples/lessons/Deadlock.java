// Two threads take the same two locks in opposite orders.
import java.util.concurrent.Phaser;

class Deadlock extends Thread {
    static final Phaser BOTH_HOLD_ONE = new Phaser(2);
    final Object first;
    final Object second;

    public static void main(String[] args) throws Exception {
        Object cup = new Cup();
        Object spoon = new Spoon();
        Thread ann = new Deadlock("Ann", cup, spoon);
        Thread bo = new Deadlock("Bo", spoon, cup);
        ann.start();
        bo.start();
        do {
            Thread.sleep(500);
        } while (ann.getState() != State.BLOCKED || bo.getState() != State.BLOCKED);
    }

    Deadlock(String name, Object first, Object second) {
        super(name);
        this.first = first;
        this.second = second;
        setDaemon(true); // so that the program can end
    }

    public void run() {
        synchronized (first) {
            BOTH_HOLD_ONE.arriveAndAwaitAdvance();
            synchronized (second) {
                System.out.println("stirred");
            }
        }
    }
}

class Cup {}

class Spoon {}
