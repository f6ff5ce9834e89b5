// A shared arena can be closed while another thread reads from it, and every later access fails.
//! jdk = 25
import java.lang.foreign.*;
import java.util.concurrent.CountDownLatch;

public class SharedArenas {
    public static void main(String[] args) throws Exception {
        for (int round = 1; round <= 3; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment pages = arena.allocate(40 << 20);
            CountDownLatch warm = new CountDownLatch(round * 10);
            Thread reader = Thread.ofPlatform().start(() -> {
                long total = 0;
                try {
                    for (long page = 0; ; page = (page + 1) % 1000) {
                        total += pages.get(ValueLayout.JAVA_INT, page << 12);
                        if (page == 0) warm.countDown();
                    }
                } catch (IllegalStateException e) {
                    System.out.println("refused after reading " + total);
                }
            });
            warm.await();
            arena.close();
            reader.join();
        }
    }
}
