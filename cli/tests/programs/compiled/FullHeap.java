// An OutOfMemoryError in code that puts off making its objects still releases locks, and runs finally and catch blocks.
//! vm = ["-Xmx8m"]
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntConsumer;

public class FullHeap {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Node[] CARRIER = new Node[1];
    static Node head;
    static int entered, left;
    static boolean wasTold, wasToldOfEither;

    static final class Node {
        int key;
        Node next;

        Node(int key) {
            this.key = key;
        }

        Node(int key, Node next) {
            this.key = key;
            this.next = next;
        }
    }

    static void underMonitor(int key) {
        Node node = new Node(key);
        synchronized (MONITOR) {
            node.next = head;
            head = node;
        }
    }

    static void underLock(int key) {
        Node node = new Node(key);
        LOCK.lock();
        entered++;
        try {
            node.next = head;
            head = node;
        } finally {
            left++;
            LOCK.unlock();
        }
    }

    static void catching(int key) {
        Node node;
        try {
            node = new Node(key);
        } catch (OutOfMemoryError e) {
            wasTold = true;
            throw e;
        }
        node.next = head;
        head = node;
    }

    static void catchingEither(int key) {
        Node node;
        try {
            node = key % 2 == 0 ? new Node(key, head) : new Node(-key, head);
        } catch (OutOfMemoryError e) {
            wasToldOfEither = true;
            throw e;
        }
        // A call is what lets it escape, so up to here it can be either object without being made.
        java.lang.reflect.Array.set(CARRIER, 0, node);
        head = CARRIER[0];
        CARRIER[0] = null;
    }

    static void exhaust(IntConsumer add) throws InterruptedException {
        for (int round = 0; round < 10; round++) {
            for (int i = 0; i < 5000; i++) add.accept(i);
            head = null;
            Thread.sleep(5);
        }
        try {
            for (int i = 0; ; i++) add.accept(i);
        } catch (OutOfMemoryError e) {
            head = null;
        }
    }

    public static void main(String[] args) throws Exception {
        exhaust(FullHeap::underMonitor);
        exhaust(FullHeap::underLock);
        exhaust(FullHeap::catching);
        exhaust(FullHeap::catchingEither);
        System.out.println(wasToldOfEither);
        System.out.println(Thread.holdsLock(MONITOR) + " " + LOCK.isLocked() + " " + (entered - left) + " " + wasTold);
    }
}
