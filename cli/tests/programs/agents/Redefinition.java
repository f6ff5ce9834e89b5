// An agent that attaches late redefines classes that are hot, inlined, running or the JDK's own.
//! vm = ["-Djdk.attach.allowAttachSelf=true", "-XX:+EnableDynamicAgentLoading", "-XX:+IgnoreUnrecognizedVMOptions"]
import com.sun.tools.attach.VirtualMachine;
import java.io.*;
import java.lang.instrument.*;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.concurrent.*;
import java.util.jar.*;

public class Redefinition {
    static Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) {
        System.out.println("agentmain " + options);
        instrumentation = given;
    }

    static class Subject {
        int field;

        static String version() { return "first"; }

        static String waitThenTell(CountDownLatch entered, CountDownLatch released) throws InterruptedException {
            entered.countDown();
            released.await();
            return "first, calling " + version();
        }
    }

    static volatile String lastSeen;

    static String spinWhileFirst() {
        while (true) {
            String version = Subject.version();
            lastSeen = version;
            if (version.charAt(0) != 'f') return version;
        }
    }

    static byte[] replace(byte[] bytes, String from, String to) {
        return new String(bytes, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    static void tryToRedefine(String what, byte[] bytes) {
        try {
            instrumentation.redefineClasses(new ClassDefinition(Subject.class, bytes));
            System.out.println(what + ": accepted");
        } catch (Throwable refusal) {
            System.out.println(what + ": " + refusal.getClass().getName() + ", still " + Subject.version());
        }
    }

    static class Replacer implements ClassFileTransformer {
        final Class<?> subject;
        final String from;
        volatile String to;

        Replacer(Class<?> subject, String from, String to) {
            this.subject = subject;
            this.from = from;
            this.to = to;
        }

        @Override public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            return old == subject ? replace(bytes, from, to) : null;
        }
    }

    static long classMemory() {
        System.gc();
        for (var pool : ManagementFactory.getMemoryPoolMXBeans())
            if (pool.getName().equals("Metaspace")) return pool.getUsage().getUsed();
        throw new AssertionError();
    }

    static void attach() throws Exception {
        Manifest manifest = new Manifest();
        for (String name : new String[] {"Can-Redefine-Classes", "Can-Retransform-Classes"}) manifest.getMainAttributes().putValue(name, "true");
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Agent-Class", "Redefinition");
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();
        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        System.out.println(self.getSystemProperties().getProperty("jdk.attach.allowAttachSelf"));
        System.out.println(self.getAgentProperties().getProperty("sun.java.command"));
        self.loadAgent("agent.jar", "a=b");
        self.detach();
    }

    public static void main(String[] args) throws Exception {
        byte[] original = Redefinition.class.getResourceAsStream("Redefinition$Subject.class").readAllBytes();
        ExecutorService pool = Executors.newCachedThreadPool();
        CountDownLatch entered = new CountDownLatch(1), released = new CountDownLatch(1);
        Future<String> running = pool.submit(() -> Subject.waitThenTell(entered, released));
        Future<String> spinning = pool.submit(Redefinition::spinWhileFirst);
        entered.await();
        attach();
        System.out.println("a long[100] takes " + instrumentation.getObjectSize(new long[100]) / 100 + " hundred bytes");

        tryToRedefine("cut short", java.util.Arrays.copyOf(original, 100));
        tryToRedefine("another name", replace(original, "$Subject", "$Subjekt"));
        tryToRedefine("another field", replace(original, "field", "yield"));
        tryToRedefine("another method", replace(original, "waitThenTell", "waitThenYell"));
        tryToRedefine("returns an int", replace(original, "\u00b0", "\u00ac"));
        tryToRedefine("another text", replace(original, "first", "later"));
        released.countDown();
        System.out.println("the loop saw " + spinning.get() + "; the old frame was " + running.get());
        pool.shutdown();

        Replacer ofJdk = new Replacer(java.util.Optional.class, "Optional.empty", "Optional.EMPTY");
        instrumentation.addTransformer(ofJdk, true);
        for (int i = 0; i < 20_000; i++) lastSeen = java.util.Optional.empty().toString();
        instrumentation.retransformClasses(java.util.Optional.class);
        System.out.println(java.util.Optional.empty());
        instrumentation.removeTransformer(ofJdk);
        instrumentation.retransformClasses(java.util.Optional.class);
        System.out.println(java.util.Optional.empty());

        Replacer counting = new Replacer(Subject.class, "later", "");
        instrumentation.addTransformer(counting, true);
        long before = 0;
        for (int round = 0; round < 2000; round++) {
            counting.to = Integer.toString(10_000 + round);
            instrumentation.retransformClasses(Subject.class);
            if (!Subject.version().equals(counting.to)) throw new AssertionError(Subject.version());
            if (round == 200) before = classMemory();
        }
        // Were they kept, each version would take some KiB. HotSpot keeps them for a while.
        long growth = classMemory() - before;
        if (System.getProperty("java.vm.name").startsWith("Cortado") && growth > 1 << 20) throw new AssertionError(growth);
    }
}
