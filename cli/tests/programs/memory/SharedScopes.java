// A shared memory segment can be closed while other threads read it, and every later access fails.
//! max_jdk = 17
//! javac = ["--add-modules=jdk.incubator.foreign"]
//! vm = ["--add-modules=jdk.incubator.foreign"]
import java.util.concurrent.CountDownLatch;
import jdk.incubator.foreign.*;

public class SharedScopes {
    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            ResourceScope scope = ResourceScope.newSharedScope();
            MemorySegment segment = MemorySegment.allocateNative(64 << 20, scope);
            CountDownLatch reading = new CountDownLatch(1);
            Thread reader = new Thread(() -> {
                for (long sum = 0; ; reading.countDown()) {
                    try {
                        for (int i = 0; i < 1000; i++) sum += MemoryAccess.getLongAtIndex(segment, i * 512);
                    } catch (IllegalStateException e) {
                        if (!scope.isAlive()) { System.out.println("closed, having read " + sum); return; }
                    }
                }
            });
            reader.start();
            reading.await();
            while (scope.isAlive()) {
                try { scope.close(); } catch (IllegalStateException busy) { Thread.yield(); }
            }
            reader.join();
        }
    }
}
