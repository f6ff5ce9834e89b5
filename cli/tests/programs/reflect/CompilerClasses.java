// The classes of the JDK's compiler, which a saved boot makes ahead, are as their loaders would have defined them.
import java.util.*;
import java.util.concurrent.*;

public class CompilerClasses {
    static final String[] NAMES = {
        "com.sun.tools.javac.tree.JCTree$JCIdent", "com.sun.tools.javac.tree.JCTree", "com.sun.tools.javac.tree.TreeMaker",
        "com.sun.tools.javac.util.List", "com.sun.tools.javac.util.Log", "javax.tools.JavaFileObject", "javax.tools.Diagnostic",
    };

    public static void main(String[] args) throws Exception {
        ClassLoader loader = ClassLoader.getSystemClassLoader();
        System.out.println(loader.getDefinedPackage("com.sun.tools.javac.tree"));
        for (ClassLoader blind : new ClassLoader[] {null, new ClassLoader(null) {}}) {
            try {
                Class.forName(NAMES[0], false, blind);
            } catch (ClassNotFoundException expected) {
                System.out.println(expected);
            }
        }

        List<Callable<List<Class<?>>>> racers = Collections.nCopies(4, () -> {
            List<Class<?>> classes = new ArrayList<>();
            for (String name : NAMES) classes.add(Class.forName(name, true, loader));
            return classes;
        });
        ExecutorService pool = Executors.newFixedThreadPool(4);
        Set<List<Class<?>>> seen = new HashSet<>();
        for (Future<List<Class<?>>> result : pool.invokeAll(racers)) seen.add(result.get());
        pool.shutdown();
        System.out.println(seen.size());

        List<Class<?>> classes = seen.iterator().next();
        for (Class<?> it : classes) {
            System.out.println(it + " " + it.getClassLoader().getName() + " " + it.getModule() + " " + it.getPackage().isSealed() + " "
                + it.getProtectionDomain().getCodeSource().getLocation() + " " + (it.getProtectionDomain() == classes.get(0).getProtectionDomain()));
        }
        System.out.println(loader.getDefinedPackage("com.sun.tools.javac.tree").getName());
    }
}
