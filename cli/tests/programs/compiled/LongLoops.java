// A counted loop of any shape gives the same result when it runs in strips, and lets other threads collect meanwhile.
//! vm = ["-XX:+UseG1GC"]
public class LongLoops {
    static volatile boolean started, finished;
    static double result;

    static long up(int from, int to) { long s = 0; for (int i = from; i < to; i++) s = s * 31 + i; return s; }
    static long upTo(int from, int to) { long s = 0; for (int i = from; i <= to; i += 3) s = s * 31 + i; return s; }
    static long down(int from, int to) { long s = 0; for (int i = from; i > to; i--) s = s * 31 + i; return s; }
    static long downTo(int from, int to) { long s = 0; for (int i = from; i >= to; i -= 7) s += s % 5 == 0 ? i : ~i; return s; }
    static int sum(int[] a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
    static void shift(int[] to, int[] from, int n) { for (int i = 0; i < n; i++) to[i + 1] = from[i] + i % 3; }
    static void add(int[] to, int[] from, int n) { for (int i = 0; i < n; i++) to[i + 1] = from[i] + 1; }
    static void writesFirst(int[] a, int n) { for (int i = 0; ++a[0] != 0 && i < n; i++) a[1] += i; }
    static double integrate(int n) { double s = 0; for (int i = 0; i < n; i++) s += Math.sin(i * 1e-6); return s; }

    static long all(int n) {
        int top = Integer.MAX_VALUE - 10, bottom = Integer.MIN_VALUE + 10;
        int[] a = new int[n + 2], b = new int[n + 2];
        shift(a, a, n);
        add(b, a, n);
        add(a, a, n);
        writesFirst(b, n);
        long counted = up(top - n, top) + upTo(top - n, top) + down(bottom + n, bottom) + downTo(bottom + n, bottom);
        return counted + up(n, 0) + sum(a, n) + sum(b, n);
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 150; i++) result += all(100) + integrate(100);
            Thread.sleep(5);
        }
        for (int n : new int[] {8191, 8192, 8193, 32768, 32769, 3 * 8192, 7 * 8192 + 1, 200_003}) System.out.println(all(n));

        // Copies of over a mebibyte run while the world may stop.
        String[] texts = new String[600_000];
        for (int i = 0; i < texts.length; i += 1000) texts[i] = "" + i;
        System.arraycopy(texts, 0, texts, 3, texts.length - 3);
        System.arraycopy(texts.clone(), 1, texts, 0, texts.length - 1);
        System.arraycopy(texts, 1, texts, 0, texts.length - 1);
        System.out.println(java.util.Arrays.hashCode(texts));
        for (int length : new int[] {10, 10, 10, 3_000_000}) {
            String text = "a".repeat(length) + "b";
            System.out.println(text.indexOf('b') + " " + text.indexOf("ab") + " " + text.compareTo(text.replace('b', 'c')));
        }

        Thread worker = new Thread(() -> {
            started = true;
            result = integrate(2_000_000_000);
            finished = true;
        });
        worker.setDaemon(true);
        worker.start();
        while (!started) Thread.sleep(1);
        Thread.sleep(100);
        System.gc();
        Thread.sleep(100);
        System.out.println("collected before the loop ended: " + !finished);
    }
}
