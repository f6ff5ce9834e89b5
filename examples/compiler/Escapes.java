//! vm = ["-Xbatch", "--record-limit=200"]

/** Three fates of a `new` in compiled code. */
public class Escapes {
    record Point(int x, int y) {}

    static Point record;

    static int split(int i) {
        Point point = new Point(i, 7);
        return point.x() * point.y();
    }

    static int indexed(int i) {
        int[] counts = new int[4];
        counts[i & 3] = i;
        return counts[i >> 2 & 3];
    }

    static int rarelyKept(int i) {
        Point point = new Point(i, 7);
        if (i % 100 == 0) {
            record = point;
            return 100 / (3000 - i);
        }
        return point.y();
    }

    public static void main(String[] args) {
        long sum = 0;
        try {
            for (int i = 0; ; i++) {
                sum += split(i) + indexed(i) + rarelyKept(i);
            }
        } catch (ArithmeticException e) {
            System.out.println(sum + " " + record.x());
        }
    }
}
