// Hot calls through handles that are not constants, of every direct kind and with arguments on the stack.
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

public class ManyHandles {
    interface Scaled { default double scale(double x) { return x * 2; } }
    static class Box implements Scaled {
        long total;
        Box(int start) { total = start; }
        final long add(int x) { return total += x; }
        long negate(int x) { return -x; }
        static boolean odd(int x) { return (x & 1) != 0; }
        static byte low(int x) { return (byte) x; }
        static long fail(int x) { if (x % 1000 == 999) throw new ArithmeticException("at " + x); return 1; }
        static double wide(int a, long b, float c, double d, int e, long f, Object g, int h, int i, short j, int x) {
            return a + b + c + d + e + f + g.hashCode() + h + i + j + x;
        }
    }

    static MethodHandle find(String name, Class<?> result) throws ReflectiveOperationException {
        return MethodHandles.lookup().findStatic(Box.class, name, methodType(result, int.class));
    }

    static long run(MethodHandle[] handles, int x) throws Throwable {
        long sum = 0;
        for (MethodHandle handle : handles) {
            try {
                sum = sum * 31 + (long) handle.invokeExact(x);
            } catch (ArithmeticException | NullPointerException e) {
                sum += e.getClass().getName().length();
            }
        }
        return sum;
    }

    /** Fresh handles each time, so that none is used often enough for the JDK to give it a form of its own. */
    static MethodHandle[] handles(int round) throws ReflectiveOperationException {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType fromInt = methodType(long.class, int.class);
        Box box = round % 50 == 49 ? null : new Box(round);
        var wide = Arrays.stream(Box.class.getDeclaredMethods()).filter(m -> m.getName().equals("wide")).findAny().get();
        MethodHandle[] handles = {
            find("odd", boolean.class), find("low", byte.class), find("fail", long.class),
            MethodHandles.insertArguments(lookup.unreflect(wide), 0, 1, 2L, 3f, 4d, 5, 6L, "7", 8, 9, (short) -10),
            lookup.findVirtual(Box.class, "add", fromInt).bindTo(box),
            lookup.findVirtual(Box.class, "negate", fromInt).bindTo(box),
            lookup.findVirtual(Scaled.class, "scale", methodType(double.class, double.class)).bindTo(box),
            lookup.findStatic(Math.class, "sqrt", methodType(double.class, double.class)),
            MethodHandles.filterReturnValue(lookup.findConstructor(Box.class, methodType(void.class, int.class)),
                    lookup.findGetter(Box.class, "total", long.class)),
        };
        return Arrays.stream(handles).map(it -> MethodHandles.explicitCastArguments(it, fromInt)).toArray(MethodHandle[]::new);
    }

    public static void main(String[] args) throws Throwable {
        long sum = 0;
        for (int round = 0; round < 300; round++) {
            MethodHandle[] handles = handles(round);
            for (int i = 0; i < (round % 100 == 0 ? 20_000 : 100); i++) sum += run(handles, round * 100 + i);
            if (round % 50 == 49) System.out.println(sum);
        }
    }
}
