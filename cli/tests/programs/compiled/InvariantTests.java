//! vm = ["-Xbatch", "-XX:CompileThreshold=100"]

/** Loops that are unswitched, peeled, carry a field, or keep a lock for several trips. */
public class InvariantTests {
    int position, limit;
    long total;

    static long unswitched(int[] values, boolean squares, int[] bias, int stop) {
        long sum = 0;
        int i = 0;
        for (; i < values.length; i++) {
            int value = values[i];
            if (value == stop) return -sum;
            sum += squares ? (long) value * value / 3 : 1000 / (value + 1);
            if (bias != null) sum += bias[0];
        }
        return sum * 31 + i;
    }

    /** Its array is null when there are no trips, so the check cannot be hoisted. */
    static long peeled(int[] scale, int trips) {
        long sum = 0;
        int last = -1;
        for (int i = 0; i < trips; i++) {
            last = scale[1] * i;
            sum += last;
        }
        return sum + last;
    }

    /** The other object may be this one, and the array may end in mid-loop. */
    long carried(InvariantTests other, int[] values) {
        long sum = 0;
        while (position < limit) {
            sum += values[position++];
            other.total += sum;
            total ^= other.position;
        }
        return sum;
    }

    void locked(int[] values, int trips) {
        for (int i = 0; i < trips; i++) {
            synchronized (this) {
                total += values[i];
            }
        }
    }

    public static void main(String[] args) {
        int[] values = new int[60];
        for (int i = 0; i < values.length; i++) values[i] = i * 7 % 23;
        InvariantTests first = new InvariantTests(), second = new InvariantTests();
        long[] sums = new long[4];
        for (int round = 0; round < 1500; round++) {
            sums[0] += unswitched(values, round % 2 == 0, round % 3 == 0 ? null : values, round % 50 == 7 ? 22 : -1);
            sums[1] += round % 5 == 4 && round > 300 ? peeled(null, 0) : peeled(values, 40 + round % 3);
            first.position = round % 7;
            first.limit = round > 1400 ? 62 : 55;
            try {
                sums[2] += first.carried(round % 4 == 0 ? first : second, values);
            } catch (ArrayIndexOutOfBoundsException past) {
                sums[2] += first.position;
            }
            try {
                second.locked(values, round > 1400 ? 61 + round % 4 : 50 + round % 4);
            } catch (ArrayIndexOutOfBoundsException past) {
                sums[3] += Thread.holdsLock(second) ? 1000 : 1;
            }
        }
        System.out.println(java.util.Arrays.toString(sums) + " " + first.total + " " + second.total);
    }
}
