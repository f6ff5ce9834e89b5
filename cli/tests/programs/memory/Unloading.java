// A loader dies with its classes however they were used, and lives while a handle, trace or frame names one of them.
//! vm = ["-Xmx64m"]
import static java.lang.invoke.MethodHandles.Lookup.ClassOption.STRONG;

import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

public class Unloading {
    public static class Guest implements Supplier<Object> {
        static final byte[] BALLAST = new byte[100_000];
        public Object get() { Supplier<Object> inner = () -> "guest " + BALLAST.length; return inner.get(); }
        static int calls;
        static final Object FIRST = new Guest();
        public int hashCode() { return this == FIRST ? 1 : calls++ & BALLAST[1]; }
        public static Throwable trace() { return new Throwable(); }
        public static Object frame() { return StackWalker.getInstance().walk(frames -> frames.findFirst()).get(); }
    }

    static byte[] bytes() throws Exception {
        try (var in = Unloading.class.getResourceAsStream("Unloading$Guest.class")) { return in.readAllBytes(); }
    }

    static class Loader extends ClassLoader {
        Loader() { super("guests", Unloading.class.getClassLoader()); }

        Class<?> define(byte[] bytes) {
            return defineClass(null, ByteBuffer.allocateDirect(bytes.length + 3).position(3).put(bytes).position(3), null);
        }
    }

    static long hashes(Object object) {
        long sum = 0;
        for (int i = 0; i < 1000; i++) sum += object.hashCode();
        return sum;
    }

    /** Its code has the JDK's lambda forms in it too, which could be unloaded but never are. */
    static int hashAfterLambda(Object object, int extra) {
        double half = extra / 2.0;
        IntSupplier lambda = () -> extra + (int) half;
        return lambda.getAsInt() + object.hashCode();
    }

    /** The loop's compiled code has inlined a guest's method, and runs on when the guest is gone. */
    static long outlive() throws Exception {
        Object[] subject = {apart(() -> new Loader().define(bytes()).getConstructor().newInstance())};
        long sum = 0;
        for (int i = 0; i < 4_000_000; i++) {
            if (i == 3_000_000) subject[0] = null;
            if (i % 250_000 == 0) System.gc();
            if (i % 2 == 0 && subject[0] != null) sum += subject[0].hashCode() + 1;
        }
        return sum;
    }

    interface Use { Object apply(Class<?> guest) throws Exception; }

    static Object held;

    /** Whatever touches a guest does so on a thread of its own, so that no stale word of a stack can keep it. */
    static <T> T apart(Callable<T> action) throws Exception {
        FutureTask<T> task = new FutureTask<>(action);
        Thread thread = new Thread(task);
        thread.start();
        thread.join();
        return task.get();
    }

    static Reference<?> use(Use use) throws Exception {
        Loader loader = new Loader();
        held = use.apply(loader.define(bytes()));
        return new WeakReference<>(loader);
    }

    static Object show() {
        if (held instanceof Throwable trace) System.out.println(trace.getStackTrace()[0]);
        if (held instanceof StackWalker.StackFrame) System.out.println(held);
        return held = null;
    }

    static boolean dies(Reference<?> reference, int tries) throws InterruptedException {
        for (int i = 0; i < tries && !reference.refersTo(null); i++) { System.gc(); Thread.sleep(1); }
        return reference.refersTo(null);
    }

    static void check(String label, Use use) throws Throwable {
        Reference<?> loader = apart(() -> use(use));
        boolean whileHeld = apart(() -> held != null) && dies(loader, 2);
        apart(Unloading::show);
        System.out.println(label + ": " + whileHeld + " " + dies(loader, 50));
    }

    public static void main(String[] args) throws Throwable {
        check("instance", guest -> guest.getConstructor().newInstance());
        check("array", guest -> Array.newInstance(guest, 1, 1));
        check("method", guest -> guest.getMethod("trace"));
        check("trace", guest -> guest.getMethod("trace").invoke(null));
        check("frame", guest -> guest.getMethod("frame").invoke(null));
        check("handle", guest -> MethodHandles.lookup().findStatic(guest, "trace", MethodType.methodType(Throwable.class)));
        check("module", Class::getModule);
        check("proxy", guest -> Proxy.newProxyInstance(guest.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> null));
        check("hot reflection", guest -> {
            Object instance = guest.getConstructor().newInstance();
            for (int i = 0; i < 40; i++) guest.getMethod("get").invoke(instance);
            return null;
        });
        check("inlined by a permanent class", guest -> {
            Object instance = guest.getConstructor().newInstance();
            for (int i = 0; i < 2000; i++) hashes(instance);
            return null;
        });
        check("inlined beside a lambda", guest -> {
            Object instance = guest.getConstructor().newInstance();
            for (int i = 0; i < 200_000; i++) hashAfterLambda(instance, i);
            return null;
        });
        System.out.println("dropped in mid-loop: " + outlive());
        System.out.println("after it: " + hashes("x"));
        byte[] bytes = bytes();
        for (int i = 0; i < 1000; i++) new Loader().define(bytes).getConstructor().newInstance();
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        var hidden = apart(() -> new WeakReference<>(lookup.defineHiddenClass(bytes, true).lookupClass()));
        System.out.println("hidden: " + dies(hidden, 50));
        hidden = apart(() -> new WeakReference<>(lookup.defineHiddenClass(bytes, true, STRONG).lookupClass()));
        System.out.println("strong: " + dies(hidden, 2));
    }
}
