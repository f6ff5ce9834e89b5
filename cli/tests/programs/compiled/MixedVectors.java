// Vector loops that widen, narrow, convert, choose, reduce and use their counter give what scalar ones do.
//! vm = ["-Xbatch", "-XX:CompileThreshold=100"]
import java.util.*;

public class MixedVectors {
    static final int SIZE = 170;
    static final Random RANDOM = new Random(5);
    static final double[] ODD = {0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.MIN_VALUE, 2.5, -3.5, 1e30};
    static final byte[] B = new byte[SIZE], B2 = new byte[SIZE];
    static final short[] S = new short[SIZE];
    static final char[] C = new char[SIZE];
    static final int[] I = new int[SIZE], I2 = new int[SIZE];
    static final long[] L = new long[SIZE], L2 = new long[SIZE];
    static final float[] F = new float[SIZE];
    static final double[] D = new double[SIZE];

    interface Loop {
        long run(int from, int to, int k);
    }

    static final List<Loop> LOOPS = List.of(
        (from, to, k) -> { for (int i = from; i < to; i++) B[i] = (byte) (-B[i] + k ^ B2[i]); return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) S[i] = (short) (S[i] * k - C[i]); return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) B[i] = (byte) ((B[i] & 0xff) * (B2[i] & 0xff) >> 7); return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) { C[i] = (char) (I[i] >>> 9); S[i] = (short) (B[i] * i); } return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) { B[i] = (byte) (L[i] >>> 13); C[i] = (char) L2[i]; } return 0; },
        (from, to, k) -> { int sum = k; for (int i = from; i < to; i++) sum = sum + B[i] - C[i] + S[i]; return sum; },
        (from, to, k) -> { long sum = k; for (int i = from; i < to; i++) sum += (long) I[i] * I2[i]; return sum; },
        (from, to, k) -> { long sum = k; for (int i = from; i < to; i++) sum ^= L[i] * L2[i] * k; return sum; },
        (from, to, k) -> { long sum = 0; for (long i = from; i < to; i++) sum += I[(int) i] * i; return sum; },
        (from, to, k) -> {
            int least = k, most = k, bits = -1;
            long all = 0;
            for (int i = from; i < to; i++) { least = Math.min(least, I[i]); most = Math.max(most, Math.abs(S[i])); bits &= C[i] | 0xff0; all += L[i]; }
            return least * 31L + most * 7L + bits + all;
        },
        (from, to, k) -> { int count = 0; for (int i = from; i < to; i++) count += I[i] < I2[i] ? 1 : 0; return count; },
        (from, to, k) -> { for (int i = from; i < to; i++) { int a = I[i], b = I2[i]; I[i] = F[i] > 0 ? a : b; } return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) { long a = L[i], b = L2[i]; L[i] = a < b ? -a : b; } return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) { I[i] = Integer.rotateLeft(I[i], 7) + i; L[i] = Long.rotateLeft(L[i], 45); } return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) { D[i] = Math.abs(D[i]) * F[i] + I[i]; F[i] = -(float) D[i] / S[i]; } return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) D[i] = Math.floor(D[i]) - Math.ceil(F[i]) + Math.rint(Math.sqrt(D[i])); return 0; },
        (from, to, k) -> { for (int i = from; i < to; i++) F[i] = Math.fma(F[i], I[i], k); return 0; },
        (from, to, k) -> { int j = 3; for (int i = from; i < to; i++) I2[j++] = I[i] + k; return j; },
        (from, to, k) -> { int j = 0; for (int i = from; i < to; i++) I[++j] = I[i] + 1; return j; },
        (from, to, k) -> {
            for (int i = from; i < to; i++) I2[i] = I[i] + I[i + 1] + I[i + 2] + I[i + 3] + I[i + 4] + I[i + 5] + I[i + 6] + I[i + 7] + B[i + 8];
            return 0;
        },
        // The counters of these leave the range of an `int`.
        (from, to, k) -> { long base = k % 50 == 0 ? Integer.MAX_VALUE - 40L : 0, sum = 0; for (long i = base + from; i < base + to; i += 3) sum += i; return sum; },
        (from, to, k) -> { long base = k % 50 == 0 ? Integer.MIN_VALUE - 40L : 0, sum = 0; for (long i = base + to; i >= base + from; i--) sum += i >> 1; return sum; });

    static void scramble() {
        for (int i = 0; i < SIZE; i++) {
            long bits = RANDOM.nextLong();
            B[i] = (byte) bits; B2[i] = (byte) (bits >> 8); S[i] = (short) (bits >> 16); C[i] = (char) (bits >> 32);
            I[i] = (int) (bits >> 5); I2[i] = (int) (bits >> 29); L[i] = bits; L2[i] = bits * bits;
            D[i] = bits % 9 == 0 ? ODD[(int) (bits >>> 61)] : I[i] / 1e4;
            F[i] = (float) (bits % 7 == 0 ? ODD[(int) (bits >>> 61)] : I2[i] / 1e6);
        }
    }

    public static void main(String[] args) {
        for (Loop loop : LOOPS) {
            long hash = 0;
            for (int round = 0; round < 160; round++) {
                if (round % 8 == 0) scramble();
                hash = hash * 31 + loop.run(RANDOM.nextInt(9), round < 100 ? 150 : RANDOM.nextInt(160), round < 100 ? 77 : RANDOM.nextInt());
                if (round % 8 == 7) hash += Arrays.deepHashCode(new Object[] {B, S, C, I, I2, L, F, D});
            }
            System.out.println(hash);
        }
    }
}
