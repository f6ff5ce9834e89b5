// Calling fillInStackTrace again and again on one exception, from a custom loader's class, takes no more memory each time.
//! vm = ["-Xmx8m"]
public class RefilledTraceLeak extends ClassLoader {
    public static class Worker implements Runnable {
        public void run() {
            var reused = new RuntimeException();
            for (int i = 0; i < 400_000; i++) reused.fillInStackTrace();
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = getSystemResourceAsStream("RefilledTraceLeak$Worker.class").readAllBytes();
        var worker = (Runnable) new RefilledTraceLeak().defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        try {
            worker.run();
            System.out.println("done");
        } catch (OutOfMemoryError e) {
            System.out.println("OutOfMemoryError");
        }
    }
}
