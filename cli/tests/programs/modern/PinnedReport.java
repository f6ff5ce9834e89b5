// JDK 21 can report the frames that keep a virtual thread on its carrier.
//! jdk = 21
//! max_jdk = 21
//! vm = ["-Djdk.tracePinnedThreads=short"]
import java.io.*;

public class PinnedReport {
    static synchronized void sleepLocked(Object second) throws InterruptedException {
        synchronized (second) {
            Thread.sleep(1);
        }
    }

    public static void main(String[] args) throws Exception {
        PrintStream out = System.out;
        ByteArrayOutputStream report = new ByteArrayOutputStream();
        System.setOut(new PrintStream(report, true));
        Thread.startVirtualThread(() -> {
            try {
                sleepLocked(new int[0]);
                out.println("has slept");
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }).join();
        out.print(report.toString().replaceAll(".* reason", "reason"));
    }
}
