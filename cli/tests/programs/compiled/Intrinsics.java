// What the compiler does in place of the JDK's code gives the same results, and the same exceptions.
//! vm = ["-Xbatch", "-XX:CompileThreshold=200"]
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.*;

public class Intrinsics {
    static long divisions(int i, long l) {
        return i / 3 + i / 2 + i / 1024 + l / 2 + l % 8 + l / (1L << 62) + i % 7 + i / -8 + i % 16 + i / Integer.MIN_VALUE + i / Integer.MAX_VALUE + i * 31 + i * 9 + i / (i >> 31 | 1)
            ^ l / 3 + l % 1_000_000_007 + l / -64 + l / Long.MIN_VALUE + l % Long.MAX_VALUE + l / (l >> 63 | 1);
    }

    static long numbers(int i, long l, double d) {
        return Integer.numberOfLeadingZeros(i) + Long.numberOfTrailingZeros(l) * 3 + Long.bitCount(l) + Long.reverseBytes(l)
            + Integer.rotateRight(i, (int) l) + Math.multiplyHigh(l, l - 5) + Math.abs(i)
            + Double.hashCode(Math.floor(d) + Math.rint(d) + Math.fma(d, d, 1) + StrictMath.sin(d) + StrictMath.atan2(d, 2));
    }

    static int strings(String a, String b) {
        char[] chars = a.toCharArray();
        return a.compareTo(b) + (a.equals(b) ? 1 : 0) * 3 + a.indexOf('c', b.length()) * 5 + a.indexOf(b) * 7
            + (a.repeat(9) + b).compareTo(a.repeat(10)) + (a.repeat(5) + b).indexOf('\u0141', 3) + ('\u0141' + a.repeat(5)).compareTo('\u0141' + a.repeat(4) + b)
            + new String(chars).hashCode() + (a + '\u0141' + b).substring(0, a.length()).hashCode()
            + Arrays.hashCode(a.getBytes(StandardCharsets.UTF_8)) + Arrays.hashCode(a.getBytes(StandardCharsets.ISO_8859_1));
    }

    static int copy(int[] from, int start, int count) {
        int[] to = new int[4];
        try {
            System.arraycopy(from, start, to, 1, count);
        } catch (ArrayIndexOutOfBoundsException | NullPointerException e) {
            return e.getClass().getName().length();
        }
        return Arrays.hashCode(to);
    }

    static int boxes(int value, boolean rare) {
        Integer first = value, second = value;
        Long wide = (long) value;
        return rare ? (first == second ? 1 : 0) + (wide == Long.valueOf(value) ? 2 : 0) : first + wide.intValue();
    }

    /** The functions need only be within an ulp, so just their exact cases and their nearness are compared. */
    static int functions(double d) {
        double[] special = {Math.pow(1, d / 0), Math.pow(-1, d / 0), Math.pow(d, 0), Math.pow(2, (int) d % 60), Math.log10(1000), Math.log(-1)};
        double error = Math.abs(Math.sin(d) - StrictMath.sin(d)) + Math.abs(Math.cos(d) - StrictMath.cos(d))
            + Math.abs(Math.tan(d) / StrictMath.tan(d) - 1) + Math.abs(Math.log(Math.exp(d)) - d);
        return Arrays.hashCode(special) + (error > 1e-12 ? 1 : 0);
    }

    static long arrays(byte[] bytes, int at) {
        byte[] other = bytes.clone();
        long[] longs = new long[bytes.length], changed = longs.clone();
        if (at < bytes.length) changed[at] = ++other[at];
        String[] names = new String[at * 3];
        Arrays.fill(names, "name");
        long sums = 0;
        for (Checksum sum : new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}) {
            sum.update(bytes);
            sum.update(other, other.length / 3, other.length / 2);
            sums = sums * 31 + sum.getValue();
        }
        return sums + Arrays.mismatch(bytes, other) * 3 + Arrays.mismatch(longs, changed) * 5 + Arrays.hashCode(names.clone());
    }

    static int classes(Class<?> type) {
        return type.getModifiers() + String.valueOf(type.getSuperclass()).hashCode() + (type.isHidden() ? 1 : 0);
    }

    static String word(Random random) {
        char[] letters = new char[random.nextInt(random.nextInt(24) + 1)];
        for (int i = 0; i < letters.length; i++) letters[i] = "aaaaaaaaaaaaaaabc\u00e9".charAt(random.nextInt(18));
        return new String(letters) + (random.nextInt(20) == 0 ? "\u0141" : "");
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        long[] edges = {0, 1, -1, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};
        long[] hashes = new long[9];
        MessageDigest[] digests = {MessageDigest.getInstance("SHA-1"), MessageDigest.getInstance("SHA-256"), MessageDigest.getInstance("SHA-512")};
        for (int round = 0; round < 3000; round++) {
            long l = round % 2 == 0 ? edges[round % edges.length] : random.nextLong() >> round;
            hashes[0] = hashes[0] * 31 + divisions((int) l, l);
            hashes[1] = hashes[1] * 31 + numbers((int) l, l, (round - 1500) / 4.0);
            hashes[2] = hashes[2] * 31 + strings(word(random), word(random));
            boolean late = round > 2500;
            hashes[3] = hashes[3] * 31 + copy(late && round % 9 == 0 ? null : new int[] {1, 2, round}, late ? (int) l : 1, late ? round % 5 - 1 : 2);
            hashes[4] = hashes[4] * 31 + boxes(round % 300 - 150, late && round % 7 == 0);
            BigInteger x = new BigInteger(round % 900 + 1, random), y = new BigInteger(round % 200 + 1, random);
            hashes[5] = hashes[5] * 31 + x.multiply(y).hashCode() + x.pow(2).hashCode() + y.modPow(BigInteger.TEN, x.setBit(0)).hashCode();
            hashes[6] = hashes[6] * 31 + functions((round - 1500) / 4.0);
            hashes[7] = hashes[7] * 31 + arrays(x.toByteArray(), random.nextInt(120));
            hashes[8] = hashes[8] * 31 + classes(new Class<?>[] {int.class, Checksum.class, Object.class, int[].class, Long.class}[round % 5]);
            for (MessageDigest digest : digests) digest.update(Arrays.copyOf(x.toByteArray(), 150));
        }
        System.out.println(Arrays.toString(hashes));
        for (MessageDigest digest : digests) System.out.println(Arrays.toString(digest.digest()));
    }
}
