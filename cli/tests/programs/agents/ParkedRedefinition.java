// Virtual threads are parked, in compiled code, while a class that they are running and have inlined is redefined.
//! jdk = 21
//! vm = ["-Djdk.attach.allowAttachSelf=true", "-XX:+EnableDynamicAgentLoading"]
import com.sun.tools.attach.VirtualMachine;
import java.io.FileOutputStream;
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.*;
import java.util.jar.*;

public class ParkedRedefinition {
    static Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static class Subject {
        static String version() { return "first"; }

        static String waitThenTell(int depth, Semaphore arrived, Semaphore released) {
            if (depth > 0) return waitThenTell(depth - 1, arrived, released);
            arrived.release();
            released.acquireUninterruptibly();
            return "first, calling " + version();
        }
    }

    static void attach() throws Exception {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Agent-Class", "ParkedRedefinition");
        manifest.getMainAttributes().putValue("Can-Redefine-Classes", "true");
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();
        VirtualMachine self = VirtualMachine.attach("" + ProcessHandle.current().pid());
        self.loadAgent("agent.jar");
        self.detach();
    }

    public static void main(String[] args) throws Exception {
        attach();
        byte[] bytes = ParkedRedefinition.class.getResourceAsStream("ParkedRedefinition$Subject.class").readAllBytes();
        String file = new String(bytes, StandardCharsets.ISO_8859_1);
        Semaphore arrived = new Semaphore(0), released = new Semaphore(0);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (String next : new String[] {"other", "third"}) {
                Future<String> told = null;
                for (int round = 1000; round >= 0; round--) {
                    told = threads.submit(() -> Subject.waitThenTell(20, arrived, released));
                    arrived.acquire();
                    if (round == 0) {
                        Thread.sleep(50);
                        byte[] changed = file.replace("first", next).getBytes(StandardCharsets.ISO_8859_1);
                        instrumentation.redefineClasses(new ClassDefinition(Subject.class, changed));
                        System.gc();
                    }
                    released.release();
                    told.get();
                }
                System.out.println(told.get());
            }
        }
    }
}
