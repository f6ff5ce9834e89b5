// Handlers in Java, refused signals, and SIGTERM running the shutdown hooks.
//! status = 143
import java.util.concurrent.*;
import sun.misc.Signal;
import sun.misc.SignalHandler;

public class Signals {
    public static void main(String[] args) throws Exception {
        BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        Signal window = new Signal("WINCH");
        SignalHandler handler = signal -> heard.add(signal + " on " + Thread.currentThread().getName());
        System.out.println(Signal.handle(window, handler));
        for (int i = 0; i < 3; i++) {
            Signal.raise(window);
            System.out.println(heard.take());
        }
        System.out.println(Signal.handle(window, SignalHandler.SIG_IGN) == handler);
        System.out.println(Signal.handle(window, SignalHandler.SIG_DFL));
        for (String name : new String[] {"QUIT", "KILL", "SEGV", "NONSENSE"}) {
            try {
                Signal.handle(new Signal(name), handler);
            } catch (IllegalArgumentException refused) {
                System.out.println(refused.getMessage());
            }
        }
        Process child = new ProcessBuilder("sh", "-c", "kill -PIPE $$; exit 7").start();
        System.out.println("a child dies of SIGPIPE: " + child.waitFor());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        Signal.raise(new Signal("TERM"));
        Thread.sleep(60_000);
    }
}
