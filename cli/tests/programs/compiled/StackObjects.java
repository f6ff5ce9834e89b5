// Objects on the stack keep their contents, identity and referents through calls, collections and deoptimisation.
//! vm = ["-Xbatch", "-XX:CompileThreshold=200"]
public class StackObjects {
    static class Tally {
        int count;
        String last;

        /** It recurs, so some call of it is not inlined. */
        int add(int depth, boolean collect) {
            last = "depth " + depth;
            count += depth;
            if (depth == 0 && collect) System.gc();
            return depth == 0 ? count : add(depth - 1, collect) + last.length();
        }

        void leak(int depth, boolean now) {
            if (depth > 0) leak(depth - 1, now);
            else if (now) kept = this;
        }
    }

    record Pair(int[] first, int[] second) {}

    static Object kept;

    static int indexed(int seed, int length, boolean escapes) {
        int[] fixed = new int[8], varying = new int[length], alias = fixed;
        Pair pair = new Pair(fixed, varying);
        for (int i = 0; i < 10; i++) {
            fixed[(seed + i * i) & 7] += i;
            varying[(seed + i) % length]++;
        }
        if (escapes) {
            kept = pair;
            fixed[0]++;
            return pair.first() == alias && pair.second() == varying ? alias[0] : -1;
        }
        return fixed[seed & 7] + varying[length - 1];
    }

    static int passed(int i, boolean collect) {
        Tally tally = new Tally();
        return tally.add(i % 9, collect) + tally.last.hashCode();
    }

    static int leaked(int i, boolean now) {
        Tally tally = new Tally();
        tally.count = i;
        tally.leak(7, now);
        return tally.count;
    }

    /** Deep enough to fill the thread's region. The exception must give back each frame's part. */
    static long deep(int depth, boolean fails) {
        long[] mine = new long[100];
        mine[depth % 100] += depth;
        if (depth == 0 && fails) throw new IllegalStateException();
        return (depth == 0 ? 0 : deep(depth - 1, fails)) * 3 + mine[depth % 100] + mine[(depth + 1) % 100];
    }

    static int either(int i, boolean escapes) {
        int[] first = new int[4], second = new int[4];
        first[i & 3] = second[i >> 2 & 3] = i;
        int[] chosen = i % 3 == 0 ? first : i % 5 == 0 ? null : second;
        if (escapes) kept = chosen;
        if (chosen != null) chosen[1]++;
        return first[1] * 3 + second[1] + (chosen == first ? 1 : 0);
    }

    /** Deoptimising moves this frame's array to the heap, and must leave its caller's where it is. */
    static int ownOrLent(int[] lent, int i, int depth, boolean rare) {
        int[] own = new int[4];
        own[i & 3] = i;
        int[] chosen = i % 3 == 0 ? own : lent;
        int below = depth == 0 ? 0 : ownOrLent(own, i + 1, depth - 1, rare);
        if (rare) chosen[i & 3] += 1000;
        return below * 7 + own[i & 3] + own[i + 1 & 3] + lent[i & 3] + (chosen == lent ? 1 : 0);
    }

    static int carried(int rounds) {
        int[] previous = {1, 2, 3};
        for (int i = 0; i < rounds; i++) {
            int[] next = new int[3];
            next[i % 3] = previous[i % 3] + previous[(i + 2) % 3] + 1;
            previous = next;
        }
        return previous[(rounds + 2) % 3];
    }

    static synchronized int nested(int depth) {
        return depth == 0 ? (Thread.holdsLock(StackObjects.class) ? 1 : 0) : nested(depth - 1) + 1;
    }

    public static void main(String[] args) {
        long hash = 0;
        for (int i = 0; i < 3000; i++) {
            boolean rare = i % 1000 == 900;
            hash = hash * 31 + either(i, i % 700 == 699) + indexed(i, 1 + i % 80, rare) + passed(i, rare) + carried(i % 20) + nested(i % 140);
            try {
                hash += deep(i % 50, i % 7 == 0);
            } catch (IllegalStateException e) {
                hash++;
            }
            if (rare) {
                Pair pair = (Pair) kept;
                hash += leaked(i, true) + leaked(-i, false) + indexed(i + 1, 3, false);
                System.out.println(java.util.Arrays.toString(pair.first()) + pair.second().length + " " + ((Tally) kept).count);
            }
            hash += leaked(i, false) + ownOrLent(new int[4], i, 7, rare);
        }
        System.out.println(hash + " " + Thread.holdsLock(StackObjects.class));
    }
}
