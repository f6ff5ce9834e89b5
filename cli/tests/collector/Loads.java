import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Random;

/** Work for the collector. The argument names a method, whose result is printed. */
public class Loads {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        System.out.println(Loads.class.getDeclaredMethod(args[0]).invoke(null));
    }

    static class Resource {
        final byte[] data;

        Resource(int size) {
            data = new byte[size];
        }

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            sink = data;
        }
    }

    static String finalizers() {
        for (int i = 0; i < 400_000; i++) new Resource(200);
        for (int i = 0; i < 200; i++) new Resource(1 << 20);
        return "done";
    }

    static class Slow {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() throws InterruptedException {
            Thread.sleep(2);
            slowOnesDone++;
        }
    }

    static volatile int slowOnesDone;

    /** Whether the work after a burst of slow finalizers ends before most of them have run. */
    static boolean slowFinalizers() {
        for (int i = 0; i < 60_000; i++) sink = new Slow();
        for (int i = 0; i < 10_000; i++) sink = new byte[10_000];
        return slowOnesDone < 30_000;
    }

    /** Each needs a monitor, and no collection comes. Says whether those have been reused. */
    static boolean hashedUnderLock() throws InterruptedException {
        Object[] objects = new Object[1_000_000];
        java.util.Arrays.setAll(objects, i -> new Object());
        System.gc();
        for (int i = 0; i < objects.length; i++) {
            synchronized (objects[i]) {
                objects[i].hashCode();
            }
            if (i % 5000 == 0) Thread.sleep(1);
        }
        return ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed() < 40 << 20;
    }

    /** The program frees the memory by itself. */
    static String ownMemory() throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        for (int round = 0; round < 300; round++) {
            long large = unsafe.allocateMemory(40 << 20);
            unsafe.freeMemory(unsafe.allocateMemory(8 << 10));
            unsafe.freeMemory(large);
        }
        return "done";
    }

    /** Each buffer outlives several young collections. */
    static String oldBuffers() {
        for (int request = 0; request < 60; request++) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20);
            for (int i = 0; i < 1500; i++) sink = new byte[10_000];
            buffer.put((byte) 1);
        }
        return "done";
    }

    /** The heap itself sees next to no allocation. */
    static String youngBuffers() {
        for (int i = 0; i < 500; i++) sink = ByteBuffer.allocateDirect(1 << 20);
        return "done";
    }

    static String inFlight() {
        ArrayDeque<byte[]> requests = new ArrayDeque<>();
        for (int i = 0; i < 300_000; i++) {
            requests.add(new byte[1000]);
            if (requests.size() > 2000) requests.poll();
        }
        return "done";
    }

    static class Node {
        Node next;
        int number;
    }

    /** Moves and replaces nodes among many lists, and says whether all are still there. */
    static boolean shuffling() {
        Node[] lists = new Node[5000];
        int count = 100_000;
        for (int i = 0; i < count; i++) push(lists, i % lists.length, new Node(), i);
        Random random = new Random(1);
        for (int step = 0; step < 1_000_000; step++) {
            int from = random.nextInt(lists.length);
            Node node = lists[from];
            if (node == null) continue;
            lists[from] = node.next;
            sink = new byte[100];
            push(lists, random.nextInt(lists.length), step % 4 == 0 ? new Node() : node, node.number);
        }
        long sum = 0;
        for (Node node : lists) {
            for (; node != null; node = node.next) sum += node.number;
        }
        return sum == (long) count * (count - 1) / 2;
    }

    static void push(Node[] lists, int index, Node node, int number) {
        node.number = number;
        node.next = lists[index];
        lists[index] = node;
    }

    /** Leaves a megabyte of a burst of 100, waits for the heap to shrink, and then for a while longer. */
    static String idle() throws Exception {
        byte[][] burst = new byte[100_000][1000];
        for (int i = 0; i < burst.length; i++) {
            if (i % 100 != 0) burst[i] = null;
        }
        sink = burst;
        while (ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getCommitted() > 8 << 20) Thread.sleep(200);
        Thread.sleep(4000);
        return "shrunk";
    }
}
