import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Random;

/** Runs damaged copies of generated programs. The arguments are their folder, the first case, the end, and their names. */
public class Damage extends ClassLoader {
    static String folder;

    Damage() {
        super(null);
    }

    public static void main(String[] args) throws Exception {
        folder = args[0];
        for (int number = Integer.parseInt(args[1]); number < Integer.parseInt(args[2]); number++) {
            Random random = new Random(number * 0x9e3779b97f4a7c15L);
            byte[] bytes = Files.readAllBytes(Path.of(folder, args[3 + random.nextInt(args.length - 3)] + ".class"));
            // The second half is mostly code, where damage most often gets past the first checks.
            int start = random.nextInt(4) == 0 ? 0 : bytes.length / 2, at = start + random.nextInt(bytes.length - start);
            bytes[at] = (byte) (random.nextBoolean() ? bytes[at] + random.nextInt(2) * 2 - 1 : random.nextInt(256));
            String[] outcome = {"endless"};
            Thread runner = new Thread(() -> outcome[0] = new Damage().run(bytes));
            runner.start();
            runner.join(2000);
            System.out.println(outcome[0]);
            if (runner.isAlive()) {
                // The loop is the program's own only if the VM can still stop it.
                System.gc();
                Runtime.getRuntime().halt(0);
            }
        }
    }

    String run(byte[] bytes) {
        try {
            Class<?> program = defineClass(null, bytes, 0, bytes.length);
            loadClass("Support").getMethod("hash", Class.class, int.class).invoke(null, program, 40);
            return "ran";
        } catch (Throwable thrown) {
            return (thrown instanceof InvocationTargetException ? thrown.getCause() : thrown).getClass().getSimpleName();
        }
    }

    /** Each case has its own copies of the other classes, which must share its package. */
    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try {
            byte[] bytes = Files.readAllBytes(Path.of(folder, name + ".class"));
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException | InvalidPathException missing) {
            throw new ClassNotFoundException(name);
        }
    }
}
