// Every accessor of the JDK's internal ConstantPool, on every constant of a class and of a lambda's.
//! vm = ["--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-exports=java.base/jdk.internal.reflect=ALL-UNNAMED"]
//! javac = ["--add-exports=java.base/jdk.internal.reflect=ALL-UNNAMED"]
import java.lang.reflect.*;
import java.util.*;
import java.util.function.Function;
import jdk.internal.reflect.ConstantPool;

public class ConstantPools {
    static class Unused {
        static int count;
        static void call() {}
    }

    static class Sample {
        static Object[] constants(List<String> list) {
            Unused.call();
            Runnable lambda = Unused::call;
            return new Object[] {100_000, 2L << 40, 1.5f, 2.5, "text", Unused.count, list.size(), new Object(), int[].class};
        }
    }

    static ConstantPool poolOf(Class<?> type) throws Exception {
        Method getter = Class.class.getDeclaredMethod("getConstantPool");
        getter.setAccessible(true);
        return (ConstantPool) getter.invoke(type);
    }

    /** Prints what the accessors give for each index that they accept, if that is `wanted`. */
    static void list(ConstantPool pool, String wanted, String... accessors) throws Exception {
        for (int index = 1; index <= pool.getSize(); index++) {
            for (String accessor : accessors) {
                try {
                    Object value = ConstantPool.class.getMethod(accessor, int.class).invoke(pool, index);
                    String text = value instanceof String[] parts ? Arrays.toString(parts) : String.valueOf(value);
                    if (text.matches(wanted)) System.out.println(index + " " + accessor + ": " + text);
                } catch (InvocationTargetException e) {
                    if (!(e.getCause() instanceof IllegalArgumentException)) throw e;
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ConstantPool pool = poolOf(new Sample().getClass());
        String[] lazy = {"getClassAtIfLoaded", "getMethodAtIfLoaded", "getFieldAtIfLoaded"};
        list(pool, ".*Unused.*", lazy);
        list(pool, ".*", "getTagAt", "getIntAt", "getLongAt", "getFloatAt", "getDoubleAt", "getStringAt", "getUTF8At",
            "getClassAt", "getMethodAt", "getFieldAt", "getMemberRefInfoAt", "getClassRefIndexAt",
            "getNameAndTypeRefIndexAt", "getNameAndTypeRefInfoAt");
        list(pool, ".*Unused.*", lazy);

        Function<UUID, String> lambda = id -> id.toString();
        ConstantPool ofLambda = poolOf(lambda.getClass());
        for (int index = 1; index < ofLambda.getSize(); index++) {
            if (ofLambda.getTagAt(index) == ConstantPool.Tag.METHODREF && ofLambda.getMethodAt(index) instanceof Method m) {
                System.out.println(Arrays.toString(m.getParameterTypes()) + " -> " + m.getReturnType());
            }
        }
    }
}
