// What reflection throws, with the messages, and what it says of primitive types, arrays and odd classes.
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

public class ReflectionErrors {
    abstract static class Abstract { public Abstract() {} }
    static class Failing { static { if (true) throw new IllegalStateException("init"); } static void call() {} }
    protected interface Inner { default int answer() { return 42; } private int hidden() { return 7; } }
    sealed interface Shape permits Dot {}
    record Dot(int x, List<? extends Number>[] ys) implements Shape {}
    enum Level { LOW { }, HIGH }

    static double sum(byte a, long b, String c) { return a + b + c.length(); }
    static String many(int a, long b, double c, Object d, int e, long f, double g, Object h, int i, long j, double k,
            Object l, int m, long n, double o, Object p, float q, char r, boolean s, short t) {
        return "" + a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r + s + t;
    }

    static void attempt(String label, Callable<?> action) {
        try {
            System.out.println(label + ": " + action.call());
        } catch (Throwable e) {
            System.out.println(label + ": " + e + (e.getCause() == null ? "" : " <- " + e.getCause()));
        }
    }

    static void set(String label, Object array, int index, Object value) {
        attempt(label, () -> { Array.set(array, index, value); return Array.get(array, index); });
    }

    public static void main(String[] args) throws Exception {
        ClassLoader app = ReflectionErrors.class.getClassLoader();
        for (String name : new String[] {"", "int", "java/lang/String", "java..String", "no.Such", "no.Such.", ".x", "[", "[V",
                "[I", "[Ix", "[[Ljava.lang.String;", "[Lno.Such;", "[Ljava.lang.String", "[L;", "[L[I;", "Ljava.lang.String;",
                "é.\uD83D\uDE00", "[".repeat(255) + "I", "[".repeat(256) + "I"}) {
            for (ClassLoader loader : new ClassLoader[] {app, null}) {
                attempt("forName " + name.length(), () -> Class.forName(name, false, loader).getName().length());
            }
        }
        Method sum = ReflectionErrors.class.getDeclaredMethod("sum", byte.class, long.class, String.class);
        attempt("widened", () -> sum.invoke("ignored", (byte) 1, 'a', "xy"));
        attempt("narrowed", () -> sum.invoke(null, 1, 1L, ""));
        attempt("null primitive", () -> sum.invoke(null, null, 1L, ""));
        attempt("no wrapper", () -> sum.invoke(null, "1", 1L, ""));
        attempt("wrong class", () -> sum.invoke(null, (byte) 1, 1L, 3));
        attempt("too few", () -> sum.invoke(null));
        attempt("thrown", () -> sum.invoke(null, (byte) 1, 1L, null).toString().length() + "");
        Method many = Arrays.stream(ReflectionErrors.class.getDeclaredMethods()).filter(m -> m.getName().equals("many")).findAny().get();
        attempt("many", () -> many.invoke(null, 1, 2, 3, "d", 5, 6, 7, "h", 9, 10, 11, "l", 13, 14, 15, "p", 17L, 'r', true, (byte) -20));
        attempt("wrong receiver", () -> Inner.class.getMethod("answer").invoke("x"));
        attempt("default", () -> Inner.class.getMethod("answer").invoke(new Inner() {}));
        attempt("private in interface", () -> Inner.class.getDeclaredMethod("hidden").invoke(new Inner() {}));
        attempt("Object's on an array", () -> Object.class.getMethod("equals", Object.class).invoke(args, (Object) args));
        attempt("abstract", () -> Abstract.class.getConstructor().newInstance());
        attempt("initialiser", () -> Failing.class.getDeclaredMethod("call").invoke(null));
        attempt("polymorphic", () -> java.lang.invoke.MethodHandle.class.getMethod("invoke", Object[].class)
                .invoke(java.lang.invoke.MethodHandles.zero(int.class), (Object) args));

        attempt("length", () -> Array.getLength("x"));
        attempt("getInt", () -> Array.getInt(new Integer[] {1}, 0));
        attempt("getInt of long", () -> Array.getInt(new long[1], 0));
        attempt("index", () -> Array.get(new int[1], -1));
        attempt("void", () -> Array.newInstance(void.class, 1));
        attempt("negative", () -> Array.newInstance(int.class, 0, -2));
        attempt("no dimension", () -> Array.newInstance(int.class));
        attempt("too many", () -> Array.newInstance(int[].class, new int[255]));
        set("null", new int[1], 0, null);
        set("string", new int[1], 0, "x");
        set("string, out of range", new int[1], 1, "x");
        set("char to double", new double[1], 0, 'a');
        set("element", new String[1], 0, 1);

        class Local {}
        Runnable lambda = () -> {};
        for (Class<?> c : new Class<?>[] {int.class, void.class, int[][].class, Inner.class, Inner[].class, Local.class,
                new Object() {}.getClass(), Shape.class, Dot.class, Dot[].class, Level.class, Level.LOW.getClass(), Object.class}) {
            System.out.println(Arrays.asList(c.getName(), c.getSimpleName(), c.getModifiers(), c.getSuperclass(),
                    Arrays.toString(c.getInterfaces()), c.getDeclaringClass(), c.getEnclosingMethod(), c.getNestHost(),
                    c.getNestMembers().length, Arrays.toString(c.getPermittedSubclasses()),
                    Arrays.toString(c.getRecordComponents()), c.getDeclaredClasses().length, c.getDeclaredFields().length,
                    c.getDeclaredConstructors().length, c.getModule().getName(), c.getPackage(), c.getSigners(),
                    c.getProtectionDomain().getCodeSource() == null, Object.class.isAssignableFrom(c)));
        }
        Class<?> hidden = lambda.getClass();
        System.out.println(hidden.getModifiers() + " " + hidden.getNestHost() + " " + hidden.getCanonicalName() + " "
                + hidden.arrayType().getName().replaceAll("(\\$\\d+)?/0x\\p{XDigit}+", "/") + " " + hidden.arrayType().isHidden());
    }
}
