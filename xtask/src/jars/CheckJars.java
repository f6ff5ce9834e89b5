import java.util.*;
import java.util.zip.*;
import org.objectweb.asm.*;
import org.objectweb.asm.commons.*;

/** Given a jar, its timed and its shaded copy, and the old and the new package: checks the copies against it and against ASM. */
public class CheckJars {
    static Map<String, byte[]> classes(String jar) throws Exception {
        Map<String, byte[]> classes = new TreeMap<>();
        try (ZipFile zip = new ZipFile(jar)) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                String name = entry.getName();
                if (name.endsWith(".class") && !name.contains("module-info") && !name.startsWith("META-INF")) {
                    classes.put(name.substring(0, name.length() - 6), zip.getInputStream(entry).readAllBytes());
                }
            }
        }
        return classes;
    }

    /** The classes that cannot be verified, for want of an optional dependency. Any other fault is thrown. */
    static Set<String> unlinkable(Map<String, byte[]> classes) {
        ClassLoader loader = new ClassLoader(ClassLoader.getPlatformClassLoader()) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                byte[] bytes = classes.get(name.replace('.', '/'));
                if (bytes == null) throw new ClassNotFoundException(name);
                return defineClass(name, bytes, 0, bytes.length);
            }
        };
        Set<String> unlinkable = new TreeSet<>();
        for (String name : classes.keySet()) {
            try {
                // This links the class, and so verifies it, but does not initialise it.
                loader.loadClass(name.replace('/', '.')).getConstructors();
            } catch (ClassNotFoundException | NoClassDefFoundError e) {
                unlinkable.add(name);
            }
        }
        return unlinkable;
    }

    /** ASM numbers constants in the order in which it meets them, so two classes that say the same get the same bytes. */
    static byte[] written(byte[] bytes, Remapper remapper) {
        ClassWriter writer = new ClassWriter(0);
        new ClassReader(bytes).accept(new ClassRemapper(writer, remapper), 0);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        Map<String, byte[]> original = classes(args[0]), timed = classes(args[1]), shaded = classes(args[2]);
        String oldName = args[3], newName = args[4], oldPath = oldName.replace('.', '/'), newPath = newName.replace('.', '/');
        Remapper same = new Remapper() {}, moving = new Remapper() {
            @Override
            public String map(String name) {
                return name.startsWith(oldPath + "/") ? newPath + name.substring(oldPath.length()) : name;
            }

            @Override
            public Object mapValue(Object value) {
                if (!(value instanceof String text) || text.chars().anyMatch(Character::isWhitespace)) return super.mapValue(value);
                if (text.contains("/")) return text.replaceFirst("^(/*)" + oldPath + "(?=/|$)", "$1" + newPath);
                boolean isInPackage = text.contains(".") && (text + ".").startsWith(oldName + ".");
                return isInPackage ? newName + text.substring(oldName.length()) : text;
            }
        };
        Set<String> optional = unlinkable(original);
        for (String name : unlinkable(timed)) {
            if (!optional.contains(name)) throw new AssertionError(name + " does not link when timed");
        }
        if (unlinkable(shaded).size() != optional.size()) throw new AssertionError("other classes link when shaded");
        original.forEach((name, bytes) -> {
            if (!Arrays.equals(written(written(bytes, moving), same), written(shaded.get(moving.map(name)), same))) {
                throw new AssertionError(name + " is not as ASM shades it");
            }
        });
        System.out.printf("  %d classes verify when timed and when shaded, and %d lack a dependency; all are as ASM shades them%n",
                original.size() - optional.size(), optional.size());
    }
}
