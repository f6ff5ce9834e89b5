// Faults that recur are thrown and caught in compiled code, and a loop may deoptimise any number of times.
//! vm = ["-Xbatch", "-Xss512k"]
public class RepeatedFaults {
    static final Object LOCK = new Object();
    static int cleanups;

    static synchronized int fault(int kind, int[] ints, Object[] strings, Object value) {
        try {
            switch (kind) {
                case 0: return ints[ints.length];
                case 1: return 1 / (ints.length - 2);
                case 2: return ((String) value).length();
                case 3: strings[0] = value; return 0;
                case 4: return new int[-kind].length;
                case 5: return strings[1].hashCode();
                default: return kind;
            }
        } finally {
            cleanups++;
        }
    }

    public static void main(String[] args) {
        int[] ints = {1, 2};
        Object[] strings = new String[2];
        long hash = 0;
        for (int i = 0; i < 30_000; i++) {
            try {
                synchronized (LOCK) {
                    hash += fault(i < 6_000 ? 9 : i % (i / 3_000), ints, strings, i);
                }
            } catch (ArithmeticException | ClassCastException e) {
                hash = hash * 31 + 1;
            } catch (RuntimeException e) {
                hash = hash * 31 + e.getClass().getName().length();
            }
        }
        System.out.println(hash + " " + cleanups + " " + Thread.holdsLock(LOCK) + " " + Thread.holdsLock(RepeatedFaults.class));
    }
}
