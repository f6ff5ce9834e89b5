import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Keeps so many classes, threads or objects alive through a collection: {@code Growth threads 1000}. */
public class Growth {
    /** Each proxy has a class and a loader of its own. */
    static long classes(int count) {
        List<Runnable> proxies = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            ClassLoader loader = new ClassLoader() {};
            proxies.add((Runnable) Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (p, m, a) -> null));
        }
        System.gc();
        proxies.forEach(Runnable::run);
        return proxies.size();
    }

    static long threads(int count) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count);
        CountDownLatch released = new CountDownLatch(1);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> {
                started.countDown();
                try {
                    released.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
            thread.start();
            threads.add(thread);
        }
        started.await();
        System.gc();
        released.countDown();
        for (Thread thread : threads) {
            thread.join();
        }
        return threads.size();
    }

    /** An entry is four objects: its node, its key, and a string with its bytes. */
    static long objects(int count) {
        Map<Integer, String> map = new HashMap<>();
        for (int i = 0; i < count / 4; i++) {
            map.put(i, Integer.toString(i));
        }
        System.gc();
        return 4L * map.size();
    }

    public static void main(String[] args) throws InterruptedException {
        int count = Integer.parseInt(args[1]);
        System.out.println(switch (args[0]) {
            case "classes" -> classes(count);
            case "threads" -> threads(count);
            case "objects" -> objects(count);
            default -> throw new IllegalArgumentException("choose classes, threads or objects, not " + args[0]);
        });
    }
}
