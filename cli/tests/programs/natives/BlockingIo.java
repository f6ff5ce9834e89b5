// Threads that are blocked in the JDK's libraries hold up no collection, and wake when interrupted or closed upon.
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.util.concurrent.*;

public class BlockingIo {
    interface Wake {
        void wake(Thread sleeper) throws Exception;
    }

    static void check(String name, Callable<?> blocks, Wake wake) throws Exception {
        FutureTask<?> task = new FutureTask<>(blocks);
        Thread sleeper = new Thread(task);
        sleeper.start();
        while (true) {
            StackTraceElement[] stack = sleeper.getStackTrace();
            if (stack.length > 0 && stack[0].isNativeMethod() && stack[0].getMethodName().matches("read0|readBytes|accept|wait")) break;
            Thread.sleep(5);
        }
        System.gc();
        wake.wake(sleeper);
        try {
            System.out.println(name + ": " + task.get());
        } catch (ExecutionException failed) {
            System.out.println(name + ": " + failed.getCause().getClass());
        }
    }

    public static void main(String[] args) throws Exception {
        Pipe pipe = Pipe.open();
        check("interrupted read", () -> pipe.source().read(ByteBuffer.allocate(1)), Thread::interrupt);
        try {
            while (true) pipe.sink().write(ByteBuffer.allocate(1));
        } catch (IOException broken) {
            System.out.println("write with no reader: " + broken.getClass());
        }
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        check("closed accept", server::accept, sleeper -> server.close());
        Selector selector = Selector.open();
        check("woken select", selector::select, sleeper -> selector.wakeup());
        Process cat = new ProcessBuilder("cat").start();
        check("read from a child", () -> cat.getInputStream().read(), sleeper -> {
            cat.getOutputStream().write(42);
            cat.getOutputStream().close();
        });
        System.out.println("child: " + cat.onExit().get().exitValue());
    }
}
