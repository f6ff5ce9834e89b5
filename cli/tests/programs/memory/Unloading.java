// A loader dies with its classes however they were used, and lives while a handle, trace or frame names one of them.
//! vm = ["-Xmx64m"]
import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.function.*;

public class Unloading {
    public static class Guest implements Supplier<Object> {
        static final byte[] BALLAST = new byte[100_000];
        public Object get() { Supplier<Object> inner = () -> "guest " + BALLAST.length; return inner.get(); }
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

    interface Use { Object apply(Class<?> guest) throws Throwable; }

    static Object held;

    static Reference<?> use(Use use) throws Throwable {
        Loader loader = new Loader();
        held = use.apply(loader.define(bytes()));
        return new WeakReference<>(loader);
    }

    static boolean dies(Reference<?> reference, int tries) throws InterruptedException {
        for (int i = 0; i < tries && !reference.refersTo(null); i++) { System.gc(); Thread.sleep(1); }
        return reference.refersTo(null);
    }

    static void check(String label, Use use) throws Throwable {
        Reference<?> loader = use(use);
        boolean whileHeld = held != null && dies(loader, 2);
        if (held instanceof Throwable) System.out.println(((Throwable) held).getStackTrace()[0]);
        if (held instanceof StackWalker.StackFrame) System.out.println(held);
        held = null;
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
        byte[] bytes = bytes();
        for (int i = 0; i < 2000; i++) new Loader().define(bytes).getConstructor().newInstance();
        var hidden = new WeakReference<>(MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass());
        System.out.println("hidden: " + dies(hidden, 50));
        hidden = new WeakReference<>(MethodHandles.lookup().defineHiddenClass(bytes, true, MethodHandles.Lookup.ClassOption.STRONG).lookupClass());
        System.out.println("strong: " + dies(hidden, 2));
    }
}
