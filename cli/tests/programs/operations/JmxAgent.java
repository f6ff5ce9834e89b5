// The properties start the JDK's JMX agent, which asks for the password. The server is this executable.
import java.io.*;
import java.net.*;
import java.nio.file.*;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.*;
import javax.management.ObjectName;
import javax.management.remote.*;

public class JmxAgent {
    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println("up");
            System.in.read();
            return;
        }
        Files.setPosixFilePermissions(Files.writeString(Path.of("passwords"), "ada secret"), PosixFilePermissions.fromString("rw-------"));
        Files.writeString(Path.of("access"), "ada readonly");
        int port;
        try (ServerSocket spare = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = spare.getLocalPort();
        }
        List<String> command = new ArrayList<>(List.of(Files.readSymbolicLink(Path.of("/proc/self/exe")).toString()));
        for (String setting : List.of("port=" + port, "host=127.0.0.1", "ssl=false", "password.file=passwords", "access.file=access"))
            command.add("-Dcom.sun.management.jmxremote." + setting);
        command.addAll(List.of("-Djava.rmi.server.hostname=127.0.0.1", "-cp", System.getProperty("java.class.path"), "JmxAgent", "serve"));
        Process server = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        System.out.println(server.inputReader().readLine());

        JMXServiceURL url = new JMXServiceURL("service:jmx:rmi:///jndi/rmi://127.0.0.1:" + port + "/jmxrmi");
        for (String password : List.of("wrong", "secret")) {
            try (JMXConnector connector = JMXConnectorFactory.connect(url, Map.of(JMXConnector.CREDENTIALS, new String[] {"ada", password}))) {
                Object id = connector.getMBeanServerConnection().getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid");
                System.out.println("it is the server: " + id.equals(server.pid()));
            } catch (SecurityException e) {
                System.out.println("refused");
            }
        }
        server.getOutputStream().close();
        System.out.println("status " + server.waitFor());
    }
}
