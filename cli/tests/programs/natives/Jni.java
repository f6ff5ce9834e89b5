// Every JNI function, used by the library that Jni.c makes. It prints what native code saw.
//! vm = ["-Xmx64m"]
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;

public class Jni {
    boolean z; byte b; char c; short s; int i; long j; float f; double d; Object l;
    static boolean sz; static byte sb; static char sc; static short ss; static int si; static long sj;
    static float sf; static double sd; static Object sl;
    static final List<String> LOG = Collections.synchronizedList(new ArrayList<>());

    Jni() {}
    Jni(int i, float f, Object l) { this.i = i; this.f = f; this.l = l; }

    boolean z(boolean x) { return !x; }
    byte b(byte x) { return (byte) (x - 1); }
    char c(char x) { return (char) (x + 1); }
    short s(short x) { return (short) (x * 2); }
    int i(int x) { return x * 3; }
    long j(long x) { return x << 4; }
    float f(float x) { return x / 2; }
    double d(double x) { return x / 4; }
    Object l(Object x) { return x + "!"; }
    void v(int x) { LOG.add("v" + x); }
    static boolean sz(boolean x) { return x; }
    static byte sb(byte x) { return x; }
    static char sc(char x) { return x; }
    static short ss(short x) { return x; }
    static int si(int x) { return x; }
    static long sj(long x) { return x; }
    static float sf(float x) { return x; }
    static double sd(double x) { return x; }
    static Object sl(Object x) { return x; }
    static void sv(int x) { LOG.add("sv" + x); }

    static class Sub extends Jni {
        @Override int i(int x) { return -x; }
        @Override Object l(Object x) { return "sub"; }
        @Override void v(int x) { LOG.add("sub" + x); }
    }

    public static class Defined {
        @Override public String toString() { return "defined by " + getClass().getClassLoader().getName(); }
    }

    static String many(byte a, float b, long c, double d, char e, float f, int g, double h, short i, float j, Object k,
            double l, boolean m, float n, long o, double p, int q, float r, Object s, double t) {
        return List.of(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t).toString();
    }

    static void log(Object value) { LOG.add(Arrays.deepToString(new Object[] {value})); }

    static void describeThread() {
        Thread self = Thread.currentThread();
        LOG.add(self.getName().replaceAll("\\d+", "N") + " daemon=" + self.isDaemon() + " in " + self.getThreadGroup().getName());
        System.gc();
    }

    static int recurse(int depth) { return depth == 0 ? 0 : 1 + bounce(depth - 1); }

    static native String passMany(byte a, float b, long c, double d, char e, float f, int g, double h, short i, float j,
            Object k, double l, boolean m, float n, long o, double p, int q, float r, Object s, double t);
    static native int overloaded(int x);
    static native int overloaded(String[] x);
    static native byte narrow_é$();
    static native int registered();
    static native int absent(String text, long[] numbers);
    static native int bounce(int depth);
    synchronized native boolean ownsLock();
    native void calls();
    native void fields();
    static native void objects();
    static native Class<?> define(ClassLoader loader, byte[] bytes);
    static native void reflection(Method method, Field field);
    static native void strings(String text);
    static native void arrays();
    static native void exceptions();
    static native void references();
    static native void buffers(ByteBuffer direct, ByteBuffer onHeap);
    static native void threads(Object lock);
    static native void rebind(boolean register);

    static void step(String name, Runnable action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            LOG.add("threw " + thrown);
        }
        System.out.println(name + ": " + String.join(" ", LOG));
        LOG.clear();
    }

    public static void main(String[] args) throws Exception {
        step("before loading", () -> overloaded(1));
        step("no such library", () -> System.load("/no/such/library.so"));
        step("load", () -> System.loadLibrary("Jni"));
        step("arguments", () -> log(passMany((byte) -1, 1.5f, -2L << 40, 2.5, '\uffee', 3.5f, -3, 4.5, (short) -4, 5.5f,
                "k", 6.5, true, 7.5f, 5, 8.5, 6, 9.5f, "s", 10.5).replace('\uffee', 'e')));
        step("names", () -> log(List.of(overloaded(1), overloaded(new String[3]), narrow_é$(), new Jni().ownsLock())));
        step("absent", () -> absent(null, null));
        step("calls", new Sub()::calls);
        step("fields", new Sub()::fields);
        step("objects", Jni::objects);
        byte[] bytes = Jni.class.getResourceAsStream("Jni$Defined.class").readAllBytes();
        ClassLoader loader = new ClassLoader("mine", null) {};
        System.out.println(define(loader, bytes).getConstructor().newInstance());
        step("bad class", () -> define(loader, new byte[3]));
        Method method = Jni.class.getDeclaredMethod("si", int.class);
        Field field = Jni.class.getDeclaredField("si");
        step("reflection", () -> reflection(method, field));
        step("strings", () -> strings("a\0\u00e9\u20ac\ud83d\ude00"));
        step("arrays", Jni::arrays);
        step("exceptions", Jni::exceptions);
        step("references", Jni::references);
        step("buffers", () -> buffers(ByteBuffer.allocateDirect(8).put(2, (byte) 7), ByteBuffer.allocate(8)));
        Object lock = new Object();
        step("threads", () -> threads(lock));
        synchronized (lock) {
            step("nesting", () -> log(recurse(50)));
        }
        step("registered", () -> log(registered()));
        step("unregistered", () -> { rebind(false); log(registered()); });
        step("again", () -> { rebind(true); log(registered()); });
    }
}
