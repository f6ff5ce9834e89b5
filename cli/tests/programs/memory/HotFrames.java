//! vm = ["-Xbatch"]
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntUnaryOperator;

/** Compiled code, and the frames between engines, keep nothing alive that the interpreter would not. */
public class HotFrames {
    static final int HOT = 6000;

    static boolean isCollected(WeakReference<?> reference) {
        System.gc();
        return reference.refersTo(null);
    }

    static final Map<String, Object> MAP = new HashMap<>();

    static boolean droppedLocal(boolean check) {
        Object local = new int[3];
        MAP.put("key", local);
        WeakReference<Object> weak = new WeakReference<>(local);
        local = null;
        MAP.remove("key");
        return check && isCollected(weak);
    }

    static boolean fencedLocal(boolean check) {
        Object local = new int[3];
        boolean isKept = check && !isCollected(new WeakReference<>(local));
        Reference.reachabilityFence(local);
        return isKept;
    }

    static final class Lazy {
        static WeakReference<Lazy> head;
        Lazy tail;

        static Lazy start() {
            Lazy list = new Lazy();
            head = new WeakReference<>(list);
            return list;
        }

        Lazy tail() {
            return tail != null ? tail : (tail = new Lazy());
        }
    }

    /** The argument is the only reference to the head, and the callee overwrites it. */
    static boolean passedHead(Lazy list, int steps, boolean check) {
        while (steps-- > 0) list = list.tail();
        return check && isCollected(Lazy.head) && list.tail == null;
    }

    static boolean idleWorkers() throws Exception {
        List<Thread> workers = new CopyOnWriteArrayList<>();
        ExecutorService pool = Executors.newFixedThreadPool(2, task -> {
            Thread worker = new Thread(task);
            workers.add(worker);
            return worker;
        });
        for (int i = 0; i < HOT; i++) pool.submit(() -> new byte[10]).get();
        WeakReference<Object> result = new WeakReference<>(pool.submit(() -> new byte[1000]).get());
        while (workers.stream().anyMatch(worker -> worker.getState() != Thread.State.WAITING)) Thread.sleep(1);
        boolean isCollected = isCollected(result);
        pool.shutdown();
        return isCollected;
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class, int.class));
    static final MethodHandle CALL = SITE.dynamicInvoker();

    static int call(int index) throws Throwable {
        return (int) CALL.invokeExact(index);
    }

    static WeakReference<Object> retarget(int calls) throws Throwable {
        int[] table = new int[8];
        SITE.setTarget(MethodHandles.arrayElementGetter(int[].class).bindTo(table));
        for (int i = 0; i < calls; i++) call(i & 7);
        return new WeakReference<>(table);
    }

    public static class Application implements IntUnaryOperator {
        static final int[] CACHE = new int[8];

        public int applyAsInt(int index) {
            return CACHE[index & 7]++;
        }
    }

    /** It can be unloaded itself, and inlines an application that dies first. */
    public static class Container implements Callable<Boolean> {
        static int serve(IntUnaryOperator application, int request) {
            return application.applyAsInt(request);
        }

        static WeakReference<Object> deploy() throws Exception {
            Loader loader = new Loader("HotFrames$Application");
            IntUnaryOperator application = (IntUnaryOperator) loader.make();
            for (int i = 0; i < HOT; i++) serve(application, i);
            return new WeakReference<>(loader);
        }

        public Boolean call() throws Exception {
            WeakReference<Object> first = deploy();
            System.gc();
            return first.refersTo(null);
        }
    }

    public static class Loader extends ClassLoader {
        final String name;

        public Loader(String name) {
            this.name = name;
        }

        public Object make() throws Exception {
            byte[] bytes = getSystemResourceAsStream(name + ".class").readAllBytes();
            return defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Throwable {
        int collected = 0;
        for (int i = 1; i <= 3 * HOT; i++) collected += droppedLocal(i % 1000 == 0) ? 1 : 0;
        System.out.println("a dropped local: " + collected);
        int kept = 0;
        for (int i = 1; i <= 3 * HOT; i++) kept += fencedLocal(i % 1000 == 0) ? 1 : 0;
        System.out.println("kept by a fence: " + kept);

        System.out.println("a head, in a loop that is compiled as it runs: " + passedHead(Lazy.start(), 10 * HOT, true));
        collected = 0;
        for (int i = 1; i <= 3 * HOT; i++) collected += passedHead(Lazy.start(), 3, i % 1000 == 0) ? 1 : 0;
        System.out.println("a head, in a compiled method: " + collected);

        System.out.println("an idle worker's result: " + idleWorkers());

        WeakReference<Object> former = retarget(HOT);
        retarget(0);
        System.out.println("a call site's former target: " + isCollected(former));

        System.out.println("an undeployed application: " + ((Callable<?>) new Loader("HotFrames$Container").make()).call());
    }
}
