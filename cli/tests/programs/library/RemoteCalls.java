// One RMI call over loopback. No thread of the JDK's own may die of it.
import java.net.*;
import java.rmi.*;
import java.rmi.server.*;

public class RemoteCalls {
    public interface Greeter extends Remote {
        String greet(String name) throws RemoteException;
    }

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> System.out.println(thread.getName() + " died: " + e));
        System.setProperty("java.rmi.server.hostname", "127.0.0.1");
        RMIServerSocketFactory loopback = port -> new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
        Greeter greeter = name -> "hello " + name;
        var stub = (Greeter) UnicastRemoteObject.exportObject(greeter, 0, null, loopback);
        System.out.println(stub.greet("you"));
        // It asks how long ago the last full collection was, and then waits until the next is due.
        Thread daemon = Thread.getAllStackTraces().keySet().stream().filter(it -> it.getName().equals("RMI GC Daemon")).findAny().get();
        while (daemon.getState() != Thread.State.TIMED_WAITING && daemon.isAlive()) Thread.sleep(10);
        System.out.println(daemon.getState());
        UnicastRemoteObject.unexportObject(greeter, true);
    }
}
