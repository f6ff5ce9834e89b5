// Loops that run in vectors give what they give one trip at a time, for every length and when arrays overlap.
//! vm = ["-Xbatch", "-XX:CompileThreshold=200"]
import java.util.Arrays;

public class VectorLoops {
    static void scale(double[] to, double[] from, double factor, int count) {
        for (int i = 0; i < count; i++) to[i] += factor * Math.sqrt(Math.abs(from[i])) / 3;
    }

    static void shift(int[] to, int[] from, int count) {
        for (int i = 0; i < count; i++) to[i + 1] = (from[i] * 3 >>> 1) - (from[i] >> 2);
    }

    static void mix(byte[] bytes, char[] chars, int count) {
        for (int i = 0; i < count; i++) bytes[i] = (byte) (bytes[i] + 100 ^ count);
        for (int i = 1; i <= count; i++) chars[i] = (char) (chars[i] * 257 + 3);
    }

    static long reduce(int[] ints, long[] longs, int count) {
        int least = 7, sum = 11;
        for (int i = 0; i < count; i++) {
            least = Math.min(least, ints[i]);
            sum += ints[i];
        }
        long bits = 5;
        for (int i = 0; i < count; i++) bits ^= longs[i] << 3;
        return bits + least * 31L + sum;
    }

    static int last;

    /** Neither loop has an element in it. */
    static long count(int from, int limit) {
        long total = 5;
        for (int i = from; i < limit; i++) total += from;
        for (int i = 0; i < limit; i++) last = i;
        return total + last;
    }

    public static void main(String[] args) {
        double[] doubles = new double[301];
        int[] ints = new int[301], others = new int[301];
        long[] longs = new long[301];
        byte[] bytes = new byte[301];
        char[] chars = new char[301];
        long hash = 0;
        for (int round = 0; round < 1500; round++) {
            int count = round * 7 % 301;
            Arrays.fill(longs, count / 2, count, hash);
            doubles[count] = -round;
            others[count] = (int) hash;
            scale(doubles, doubles, 0.01, count);
            shift(ints, round % 3 == 0 ? ints : others, count);
            mix(bytes, chars, count);
            hash = hash * 31 + reduce(ints, longs, count) + count(round % 90 - 20, count);
        }
        System.out.println(hash + " " + Arrays.hashCode(doubles) + " " + Arrays.hashCode(bytes) + " " + Arrays.hashCode(chars));
    }
}
