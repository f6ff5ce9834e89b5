// What each kind of lookup resolves to, as revealDirect tells it, and how a lookup fails. The JDK's assertions check it too.
//! vm = ["-esa"]
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

public class MemberResolution {
    interface Greeter {
        String name();
        default String greet() { return "hello " + secret(); }
        private String secret() { return name(); }
        static String make() { return "made"; }
        int CONSTANT = Integer.parseInt("4");
    }
    abstract static class Base implements Greeter {
        static int counter = 3;
        protected long size = 5;
        abstract String open();
        final String fixed() { return "fixed"; }
        static String inherited() { return "inherited"; }
        public String toString() { return "base"; }
    }
    static class Leaf extends Base {
        String open() { return "open"; }
        public String name() { return "leaf"; }
        public String toString() { return "leaf"; }
        static MethodHandles.Lookup lookup() { return MethodHandles.lookup(); }
    }
    static class Late {
        static { System.out.println("Late is initialised"); }
        static int value = 9;
        static int get() { return value; }
    }
    record Point(int x) {}

    interface Finder { MethodHandle find() throws Throwable; }

    static final MethodHandles.Lookup LOOKUP = Leaf.lookup();
    static final MethodType TEXT = methodType(String.class);

    static void show(Finder finder, Object... arguments) {
        try {
            MethodHandle handle = finder.find();
            System.out.println(LOOKUP.revealDirect(handle) + " " + handle.type());
            System.out.println("    " + handle.invokeWithArguments(arguments));
        } catch (Throwable e) {
            System.out.println((e instanceof AbstractMethodError ? "abstract" : e.toString()).replaceAll("@\\p{XDigit}+", "")
                    + (e.getCause() == null ? "" : " <- " + e.getCause().getClass()));
        }
    }

    public static void main(String[] args) throws Throwable {
        Leaf leaf = new Leaf();
        for (Class<?> c : List.of(Greeter.class, Base.class, Leaf.class)) {
            for (String name : List.of("name", "greet", "secret", "fixed", "toString", "make")) {
                show(() -> LOOKUP.findVirtual(c, name, TEXT), leaf);
            }
            show(() -> LOOKUP.findVirtual(c, "getClass", methodType(Class.class)), leaf);
            show(() -> LOOKUP.findStatic(c, "make", TEXT));
            show(() -> LOOKUP.findStatic(c, "inherited", TEXT));
            show(() -> LOOKUP.findStaticGetter(c, "CONSTANT", int.class));
            show(() -> LOOKUP.findGetter(c, "size", long.class), leaf);
            show(() -> LOOKUP.findConstructor(c, methodType(void.class)));
        }
        for (String name : List.of("name", "greet", "toString", "fixed")) {
            show(() -> LOOKUP.findSpecial(Base.class, name, TEXT, Leaf.class), leaf);
        }
        show(() -> LOOKUP.findSpecial(Base.class, "open", TEXT, Leaf.class), leaf);
        show(() -> LOOKUP.findSpecial(Greeter.class, "name", TEXT, Leaf.class), leaf);
        show(() -> LOOKUP.findSpecial(Greeter.class, "greet", TEXT, Leaf.class), leaf);
        show(() -> LOOKUP.findStatic(Leaf.class, "name", TEXT));
        show(() -> LOOKUP.findGetter(Base.class, "counter", int.class), leaf);
        show(() -> LOOKUP.findStaticSetter(Base.class, "size", long.class), 1L);
        show(() -> LOOKUP.findSetter(Point.class, "x", int.class), new Point(1), 2);
        show(() -> LOOKUP.findStatic(Late.class, "<clinit>", methodType(void.class)));
        show(() -> LOOKUP.findStatic(Late.class, "get", methodType(int.class)));
        show(() -> LOOKUP.findVirtual(int.class, "toString", TEXT), 1);
        show(() -> LOOKUP.findVirtual(String.class, "isLatin1", methodType(boolean.class)), "");
        show(() -> MethodHandles.publicLookup().findVirtual(String.class, "isLatin1", methodType(boolean.class)), "");
        show(() -> LOOKUP.findVirtual(Greeter.class, "name", TEXT), (Object) null);
        show(() -> LOOKUP.unreflect(Greeter.class.getMethod("greet")), leaf);
        show(() -> LOOKUP.unreflect(Base.class.getDeclaredMethod("fixed")), leaf);
        show(() -> LOOKUP.unreflect(CharSequence.class.getMethod("toString")), "text");
        show(() -> LOOKUP.findVirtual(List.class, "hashCode", methodType(int.class)), List.of(1));
        show(() -> LOOKUP.unreflectSpecial(Base.class.getMethod("toString"), Leaf.class), leaf);
        show(() -> LOOKUP.findStatic(Class.class, "forName", methodType(Class.class, String.class)), "MemberResolution");
        int[] copy = (int[]) MethodHandles.publicLookup().findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {1, 2});
        System.out.println(Arrays.toString(copy));
        MethodHandle invoker = LOOKUP.findVirtual(MethodHandle.class, "invokeExact", methodType(int.class));
        System.out.println((int) invoker.invokeExact(MethodHandles.constant(int.class, 6)));
    }
}
