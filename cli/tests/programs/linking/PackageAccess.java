// Under a SecurityManager, code with no permissions cannot link to a class in a package.access package.
//! max_jdk = 21
//! vm = ["-Djava.security.manager=allow"]
import java.security.*;

@SuppressWarnings("removal")
public class PackageAccess extends ClassLoader {
    public static class Plugin implements Runnable {
        public void run() {
            attempt(() -> new sun.misc.Signal("TERM"));
            attempt(() -> new sun.misc.Signal[1][1]);
            attempt(() -> Class.forName("sun.misc.Unsafe"));
            attempt(() -> new java.util.zip.CRC32());
        }

        static void attempt(java.util.concurrent.Callable<Object> action) {
            try {
                System.out.println("got a " + action.call().getClass().getName());
            } catch (Exception e) {
                System.out.println(e);
            }
        }
    }

    PackageAccess() {
        super(getPlatformClassLoader());
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = getSystemResourceAsStream("PackageAccess$Plugin.class").readAllBytes();
        var nothing = new ProtectionDomain(null, new Permissions());
        var plugin = (Runnable) new PackageAccess().defineClass(null, bytes, 0, bytes.length, nothing).getConstructor().newInstance();
        System.setSecurityManager(new SecurityManager());
        plugin.run();
    }
}
