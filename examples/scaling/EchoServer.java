// An echo server with a virtual thread for each connection, on JDK 21 or later. It prints the requests that it answers in a
// second. The load comes from a second process, which is this program with the port as its argument.
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;

public class EchoServer {
    static final int CONNECTIONS = 10_000;
    static final int WARM_SECONDS = 2;
    static final int TIMED_SECONDS = 4;

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            load(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])));
            return;
        }
        ServerSocket server = new ServerSocket(0, CONNECTIONS, InetAddress.getLoopbackAddress());
        // The same `java` gives the load, whichever VM is measured.
        String java = System.getenv("JAVA_HOME") + "/bin/java", port = Integer.toString(server.getLocalPort());
        Process client = new ProcessBuilder(java, "-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path"), "EchoServer", port)
            .inheritIO().start();
        for (int count = 0; count < CONNECTIONS; count++) {
            Socket socket = server.accept();
            Thread.startVirtualThread(() -> echo(socket));
        }
        System.exit(client.waitFor());
    }

    static void echo(Socket socket) {
        try (socket) {
            InputStream in = socket.getInputStream();
            OutputStream out = socket.getOutputStream();
            byte[] buffer = new byte[256];
            for (int length = in.read(buffer); length > 0; length = in.read(buffer)) out.write(buffer, 0, length);
        } catch (IOException reset) {
            // The client has ended.
        }
    }

    static void load(InetSocketAddress address) throws IOException {
        Selector selector = Selector.open();
        ByteBuffer request = ByteBuffer.allocateDirect(64);
        for (int count = 0; count < CONNECTIONS; count++) {
            SocketChannel.open(address).configureBlocking(false).register(selector, SelectionKey.OP_READ);
        }
        for (SelectionKey key : selector.keys()) ((SocketChannel) key.channel()).write(request.clear());
        answer(selector, request, WARM_SECONDS);
        System.out.println(answer(selector, request, TIMED_SECONDS) / TIMED_SECONDS);
    }

    /** Sends each reply back as the next request, and counts them. */
    static long answer(Selector selector, ByteBuffer request, int seconds) throws IOException {
        long replies = 0;
        for (long end = System.nanoTime() + seconds * 1_000_000_000L; System.nanoTime() < end; ) {
            replies += selector.select(key -> {
                try {
                    SocketChannel channel = (SocketChannel) key.channel();
                    channel.read(request.clear());
                    channel.write(request.flip());
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }, 100);
        }
        return replies;
    }
}
