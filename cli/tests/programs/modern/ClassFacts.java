// What later JDKs ask the VM about a class: its access flags; and how they refuse versions and fields.
//! jdk = 21
import java.util.List;

public class ClassFacts extends ClassLoader {
    protected static abstract class Nested {}

    private interface Hidden {}

    void define(int major, int minor) throws Exception {
        byte[] bytes = ClassFacts.class.getResourceAsStream("ClassFacts$Hidden.class").readAllBytes();
        java.nio.ByteBuffer.wrap(bytes).putChar(4, (char) minor).putChar(6, (char) major);
        try {
            System.out.println(defineClass("ClassFacts$Hidden", bytes, 0, bytes.length));
        } catch (UnsupportedClassVersionError e) {
            System.out.println(e.getMessage());
        }
    }

    public static void main(String[] args) throws Exception {
        for (Class<?> type : List.of(ClassFacts.class, Nested.class, Hidden.class, Nested[][].class, int.class, int[].class, Object.class)) {
            System.out.println(type + ": " + type.getModifiers() + " " + type.accessFlags() + " " + type.isPrimitive() + " " + type.isInterface());
        }
        try {
            java.lang.invoke.MethodHandles.lookup().findGetter(Nested.class, "absent", String[].class);
        } catch (NoSuchFieldException e) {
            System.out.println(e.getCause());
        }
        int newest = Runtime.version().feature() + 44;
        for (int[] version : new int[][] {{newest, 0}, {newest + 1, 0}, {newest, 1}, {newest, 0xffff}, {newest - 1, 0xffff}}) {
            new ClassFacts().define(version[0], version[1]);
        }
    }
}
