// For each folder, calls Main.run() twice and prints what comes of it. The classes in its `lib` have a loader of their own.
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;

public class Runner extends ClassLoader {
    final Path folder;

    Runner(String name, Path folder, ClassLoader parent) {
        super(name, parent);
        this.folder = folder;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        try {
            if (loaded != null) {
                return loaded;
            }
            byte[] bytes = Files.readAllBytes(folder.resolve(name + ".class"));
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            return super.loadClass(name, resolve);
        }
    }

    static String outcome(ClassLoader loader) {
        try {
            return "gives " + Class.forName("Main", true, loader).getMethod("run").invoke(null);
        } catch (ReflectiveOperationException | LinkageError e) {
            Throwable fault = e instanceof InvocationTargetException ? e.getCause() : e;
            // The details of a VerifyError are worded freely.
            return fault.toString().lines().findFirst().orElseThrow().replaceAll(" @[0-9a-f]+", "");
        }
    }

    public static void main(String[] folders) {
        for (String name : folders) {
            Path folder = Path.of(name);
            ClassLoader loader = new Runner("main", folder, new Runner("lib", folder.resolve("lib"), null));
            String first = outcome(loader), second = outcome(loader);
            System.out.println(name + ": " + first + (second.equals(first) ? "" : " | then " + second));
        }
    }
}
