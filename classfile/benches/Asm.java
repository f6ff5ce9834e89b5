import java.net.URI;
import java.nio.file.*;
import java.util.*;
import org.objectweb.asm.*;

/** Rewrites each method of java.base with new frames, for so many rounds, and prints the nanoseconds of the best. */
public class Asm {
    /** An interface has Object here, as in a class file. */
    static final Map<String, String> SUPERCLASSES = new HashMap<>();

    static byte[] rewrite(byte[] bytes) {
        ClassReader reader = new ClassReader(bytes);
        // Given the reader, it copies the constant pool as it is.
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_FRAMES) {
            @Override
            protected String getCommonSuperClass(String first, String second) {
                for (String one = first; one != null; one = SUPERCLASSES.get(one)) {
                    for (String other = second; other != null; other = SUPERCLASSES.get(other)) {
                        if (one.equals(other)) return one;
                    }
                }
                return "java/lang/Object";
            }
        };
        reader.accept(new ClassVisitor(Opcodes.ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
                // Without a visitor in between, the method's bytes would only be copied.
                return new MethodVisitor(api, super.visitMethod(access, name, descriptor, signature, thrown)) {};
            }
        }, ClassReader.SKIP_FRAMES);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        List<byte[]> classes = new ArrayList<>();
        Path module = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base");
        for (Path file : Files.walk(module).filter(path -> path.toString().endsWith(".class")).toList()) {
            classes.add(Files.readAllBytes(file));
            ClassReader reader = new ClassReader(classes.get(classes.size() - 1));
            SUPERCLASSES.put(reader.getClassName(), reader.getSuperName());
        }
        long best = Long.MAX_VALUE;
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            long start = System.nanoTime();
            classes.forEach(Asm::rewrite);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best);
    }
}
