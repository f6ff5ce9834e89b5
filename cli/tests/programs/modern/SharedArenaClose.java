// Closing a shared arena makes a thread that is reading it in a hot loop throw, and never touch the freed memory.
//! jdk = 25
import java.lang.foreign.*;

public class SharedArenaClose {
    static long sum(MemorySegment segment, long passes) {
        long sum = 0;
        for (long pass = 0; pass < passes; pass++)
            for (int i = 0; i < 1024; i++) sum += segment.get(ValueLayout.JAVA_INT, i * 4096L);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 2; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(40 << 20);
            for (int i = 0; i < 200; i++) sum(segment, 2);
            Thread reader = new Thread(() -> {
                try {
                    sum(segment, Long.MAX_VALUE);
                } catch (IllegalStateException e) {
                    System.out.println("IllegalStateException");
                }
            });
            reader.setDaemon(true);
            reader.start();
            Thread.sleep(300);
            arena.close();
            reader.join(3000);
            System.out.println("round " + round + ", reader stopped: " + !reader.isAlive());
        }
    }
}
