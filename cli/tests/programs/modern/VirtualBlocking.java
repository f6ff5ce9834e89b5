// Virtual threads that block on sockets, pipes and monitors, and are interrupted there.
//! jdk = 21
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.*;
import java.util.concurrent.*;

public class VirtualBlocking {
    interface Blocker {
        void block() throws Exception;
    }

    static void interrupt(String name, Blocker blocker) throws Exception {
        Thread thread = Thread.startVirtualThread(() -> {
            try {
                blocker.block();
            } catch (Exception e) {
                System.out.println(name + ": " + e.getClass().getName() + ", interrupted=" + Thread.interrupted());
            }
        });
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        thread.interrupt();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
                ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Integer>> answers = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                int question = i;
                executor.submit(() -> {
                    try (Socket socket = server.accept()) {
                        socket.getOutputStream().write(socket.getInputStream().read() * 2);
                    }
                    return null;
                });
                answers.add(executor.submit(() -> {
                    try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
                        socket.getOutputStream().write(question);
                        return socket.getInputStream().read();
                    }
                }));
            }
            for (Future<Integer> answer : answers) System.out.print(answer.get() + " ");
            System.out.println();
            interrupt("accept", server::accept);
        }
        Pipe pipe = Pipe.open();
        interrupt("pipe", () -> pipe.source().read(ByteBuffer.allocate(1)));
        interrupt("queue", new SynchronousQueue<>()::take);
        interrupt("wait", () -> {
            synchronized (pipe) {
                pipe.wait();
            }
        });
    }
}
