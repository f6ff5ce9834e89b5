// A definition that fails, however often and for whatever reason, takes no memory from the method area.
import java.io.*;
import java.lang.management.*;

public class FailedDefinitions extends ClassLoader {
    sealed interface Closed permits Only {}
    record Only() implements Closed {}

    /** A class of 20 KB. It may implement an interface, and declare a native method that returns nothing. */
    static byte[] classFile(String name, String parent, String face, String method) throws IOException {
        var buffer = new ByteArrayOutputStream();
        var out = new DataOutputStream(buffer);
        out.writeInt(0xCAFEBABE);
        out.writeInt(61);
        out.writeShort(10);
        for (String text : new String[] {name, parent, face, method, "()V", "x".repeat(20_000)}) {
            out.write(1);
            out.writeUTF(text);
        }
        out.write(new byte[] {7, 0, 1, 7, 0, 2, 7, 0, 3, 0, 0x21, 0, 7, 0, 8, 0, 1, 0, 9, 0, 0});
        out.write(new byte[] {0, 1, 1, 1, 0, 4, 0, 5, 0, 0, 0, 0});
        return buffer.toByteArray();
    }

    static long metaspace() {
        System.gc();
        var pools = ManagementFactory.getMemoryPoolMXBeans().stream();
        return pools.filter(pool -> pool.getName().equals("Metaspace")).findFirst().get().getUsage().getUsed();
    }

    void probe(String name, byte[] bytes) {
        long before = metaspace();
        Throwable failure = null;
        for (int i = 0; i < 500; i++) {
            try {
                defineClass(name, bytes, 0, bytes.length);
            } catch (LinkageError e) {
                failure = e;
            }
        }
        System.out.println(failure.getClass().getName() + ", grew by over 4 MiB: " + (metaspace() - before > 4 << 20));
    }

    public static void main(String[] args) throws Exception {
        var loader = new FailedDefinitions();
        String object = "java/lang/Object", face = "java/io/Serializable";
        loader.probe("A", classFile("A", "Missing", face, "m"));
        loader.probe("A", classFile("Other", object, face, "m"));
        loader.probe("A", classFile("A", "java/lang/String", face, "m"));
        loader.probe("A", classFile("A", "java/lang/AbstractStringBuilder", face, "m"));
        loader.probe("A", classFile("A", object, "FailedDefinitions$Closed", "m"));
        loader.probe("A", classFile("A", object, face, "notify"));
        loader.probe("A", classFile("A", object, face, "m"));
        java.lang.ref.Reference.reachabilityFence(loader);
    }
}
