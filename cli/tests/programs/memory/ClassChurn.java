// Classes come and go by the thousand, so that new ones take the addresses of dead ones in every table that had those.
//! vm = ["-Xmx64m"]
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

public class ClassChurn {
    public interface Sized { int size(Token token); }
    public interface Named extends Sized {}
    public static class Token {}

    public static class One implements Named, IntSupplier {
        public int size(Token token) { return 1; }
        public int getAsInt() { return 1; }
        public static int twice(int n) { IntSupplier inner = () -> 2 * n; return inner.getAsInt(); }
    }

    /** It is as long as {@code One}, but is not {@code Named}, and its methods come in another order. */
    public static class Two implements Sized, IntSupplier {
        public static int twice(int n) { IntSupplier inner = () -> n + n; return inner.getAsInt(); }
        public int getAsInt() { return 2; }
        public int size(Token token) { return new Token() == token ? 0 : 2; }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static byte[] bytes(String name) throws Exception {
        try (var in = ClassChurn.class.getResourceAsStream("ClassChurn$" + name + ".class")) { return in.readAllBytes(); }
    }

    static int ask(Object guest) {
        int answer = ((IntSupplier) guest).getAsInt();
        if (answer != (guest instanceof Named named ? named.size(null) : ((Sized) guest).size(null))) throw new Error();
        return guest instanceof Named ? answer : -answer;
    }

    static long churn(int count, Random random, byte[][] files) throws Throwable {
        long sum = 0;
        Object[] recent = new Object[7];
        for (int i = 0; i < count; i++) {
            int which = random.nextInt(2);
            boolean hidden = i % 3 == 0;
            Class<?> guest = hidden
                ? MethodHandles.lookup().defineHiddenClass(files[which], false).lookupClass()
                : new Loader().define(files[which]);
            Object instance = recent[random.nextInt(recent.length)] = guest.getConstructor().newInstance();
            for (int calls = i % 101 == 0 ? 5000 : 2; calls > 0; calls--) {
                if (ask(instance) != (which == 0 ? 1 : -2)) throw new Error("a class was taken for another");
            }
            for (Object other : recent) sum += other == null ? 0 : ask(other);
            if (i % 50 == 1 && !hidden) {
                // A handle that is called this often gets a class of its own.
                MethodHandle twice = MethodHandles.publicLookup().unreflect(guest.getMethod("twice", int.class));
                for (int n = 0; n < 200; n++) sum += (int) twice.invokeExact(n);
                sum += Array.newInstance(guest, 1, 2).getClass().getName().length();
                Class<?>[] interfaces = {IntSupplier.class};
                sum += ((IntSupplier) Proxy.newProxyInstance(guest.getClassLoader(), interfaces, (p, m, a) -> 3)).getAsInt();
            }
            if (i % 50 == 2) try {
                MethodHandles.lookup().defineHiddenClass(Arrays.copyOf(files[which], files[which].length - 1), false);
            } catch (ClassFormatError expected) { sum++; }
        }
        return sum;
    }

    static long metadata() {
        for (int i = 0; i < 2; i++) System.gc();
        return ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
    }

    public static void main(String[] args) throws Throwable {
        int count = args.length > 0 ? Integer.parseInt(args[0]) : 1500;
        byte[][] files = {bytes("One"), bytes("Two")};
        Random random = new Random(1);
        System.out.println(churn(count / 3, random, files));
        metadata();
        long before = metadata();
        System.out.println(churn(count, random, files));
        // They have taken over 4 KiB each.
        System.out.println("flat: " + (metadata() - before < 2 << 20));
        System.out.println("unloaded: " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > count));
    }
}
