import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads and initialises each class of java.base, so that -XX:+CompileEverything finds it. */
public class LoadEverything {
    public static void main(String[] args) throws Exception {
        Path root = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base");
        for (Path file : Files.walk(root).map(root::relativize).toList()) {
            String name = file.toString().replace('/', '.');
            if (name.endsWith(".class") && !name.equals("module-info.class")) {
                try {
                    Class.forName(name.substring(0, name.length() - ".class".length()), true, null);
                } catch (Error refusal) {
                    System.out.println("left out " + name + ": " + refusal);
                }
            }
        }
    }
}
