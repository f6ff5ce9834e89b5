// With this flag, a redefinition may add and delete private methods. What still names a deleted one fails.
//! vm = ["-Djdk.attach.allowAttachSelf=true", "-XX:+EnableDynamicAgentLoading", "-XX:+AllowRedefinitionToAddDeleteMethods"]
import com.sun.tools.attach.VirtualMachine;
import java.io.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.jar.*;

public class ChangedMethods {
    static Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) { instrumentation = given; }

    static class Subject {
        static String visible() { return helperA(); }

        @Deprecated private static String helperA() { return new Throwable().getStackTrace()[0].getMethodName(); }
    }

    public static void main(String[] args) throws Throwable {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Can-Redefine-Classes", "true");
        manifest.getMainAttributes().putValue("Agent-Class", "ChangedMethods");
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();
        VirtualMachine.attach(Long.toString(ProcessHandle.current().pid())).loadAgent("agent.jar");

        byte[] bytes = ChangedMethods.class.getResourceAsStream("ChangedMethods$Subject.class").readAllBytes();
        String original = new String(bytes, StandardCharsets.ISO_8859_1), name = "helperA";
        for (String next : List.of("helperB", "helperC", "helperA")) {
            MethodHandle former = MethodHandles.lookup().findStatic(Subject.class, name, MethodType.methodType(String.class));
            for (int i = 0; i < 3000; i++) Subject.visible();
            name = next;
            byte[] changed = original.replace("helperA", name).getBytes(StandardCharsets.ISO_8859_1);
            instrumentation.redefineClasses(new ClassDefinition(Subject.class, changed));
            System.gc();
            System.out.println(Subject.visible() + " " + Subject.class.getDeclaredMethods().length);
            System.out.println(Subject.class.getDeclaredMethod(name).isAnnotationPresent(Deprecated.class));
            try {
                System.out.println((String) former.invokeExact());
            } catch (NoSuchMethodError e) {
                System.out.println("the former is gone");
            }
        }
        try {
            byte[] changed = original.replace("visible", "another").getBytes(StandardCharsets.ISO_8859_1);
            instrumentation.redefineClasses(new ClassDefinition(Subject.class, changed));
        } catch (UnsupportedOperationException e) {
            System.out.println("only private ones");
        }
    }
}
