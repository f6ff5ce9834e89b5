// The ways in which an agent starts with its VM, and the options that keep tools out. Each child is this very executable.
import com.sun.tools.attach.VirtualMachine;
import java.io.*;
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.jar.*;

public class Launching {
    static class Greeting {
        static String text() { return "as written"; }
    }

    public static void premain(String options, Instrumentation instrumentation) {
        System.out.println("premain " + options);
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (!name.equals("Launching$Greeting")) return null;
                String changed = new String(bytes, StandardCharsets.ISO_8859_1).replace("as written", "instrument");
                return changed.getBytes(StandardCharsets.ISO_8859_1);
            }
        });
    }

    public static void agentmain(String options, Instrumentation instrumentation) {
        premain("by way of agentmain", instrumentation);
    }

    static void child(String what) throws Exception {
        if (what.equals("attach")) {
            try {
                VirtualMachine.attach(Long.toString(ProcessHandle.current().pid())).loadAgent("agent.jar");
            } catch (Exception refusal) {
                System.out.println(refusal.getClass().getName());
            }
        }
        System.out.println(Greeting.text());
    }

    static void run(String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(Files.readSymbolicLink(Path.of("/proc/self/exe")).toString()));
        command.addAll(List.of("-Djdk.attach.allowAttachSelf=true", "-Dsun.tools.attach.attachTimeout=3000"));
        command.addAll(List.of(arguments));
        Process child = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
        String output = new String(child.getInputStream().readAllBytes());
        System.out.println(List.of(arguments) + (child.waitFor() == 0 ? " prints\n" + output : " fails"));
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            child(args[0]);
            return;
        }
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Class-Path", Path.of(System.getProperty("java.class.path")).toUri().toString());
        for (String name : List.of("Main-Class", "Premain-Class", "Agent-Class", "Launcher-Agent-Class"))
            manifest.getMainAttributes().putValue(name, "Launching");
        new JarOutputStream(new FileOutputStream("agent.jar"), manifest).close();

        run("-javaagent:agent.jar=a=b", "Launching", "greet");
        run("-jar", "agent.jar", "greet");
        run("-javaagent:missing.jar", "-cp", "agent.jar", "Launching", "greet");
        run("-agentlib:missing", "-cp", "agent.jar", "Launching", "greet");
        run("-cp", "agent.jar", "Launching", "attach");
        run("-XX:-EnableDynamicAgentLoading", "-cp", "agent.jar", "Launching", "attach");
        run("-XX:+DisableAttachMechanism", "-cp", "agent.jar", "Launching", "attach");
    }
}
