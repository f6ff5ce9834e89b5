// Objects that a loop replaces on each trip, or that paths choose between, keep their identity though they are split.
//! vm = ["-Xbatch", "-XX:CompileThreshold=200"]
public class MergedObjects {
    record Pair(long a, long b) {
        Pair next() {
            return new Pair(b, a + b);
        }
    }

    static class Cell {
        int value;

        Cell(int value) {
            this.value = value;
        }
    }

    /** Its final field is written after a loop has passed the object on. */
    static class Late {
        final int value, seen;

        Late(int value) {
            this.value = this.seen = value;
        }

        Late(int value, int trips) {
            Late last = this;
            for (int i = 0; i < trips; i++) last = new Late(i);
            this.value = value;
            seen = last.value;
        }
    }

    static final Pair START = new Pair(0, 1);
    static Object kept;

    static long replaced(int trips, boolean rare) {
        Pair first = new Pair(trips, 1), pair = first, shared = START, before = null;
        for (int i = 0; i < trips; i++) {
            if (i % 3 != 1) pair = pair.next();
            shared = shared.next();
            if (rare && i == 1) before = pair;
        }
        if (rare) return (pair == first ? 1 : 0) + (shared == START ? 2 : 0) + (before == pair ? 4 : 0);
        return pair.a() + shared.b() + first.a();
    }

    static Pair returned(int trips) {
        Pair pair = START;
        for (int i = 0; i < trips; i++) pair = pair.next();
        return pair;
    }

    static long given(Pair pair, int trips) {
        for (int i = 0; i < trips; i++) pair = pair == null ? new Pair(i, 1) : pair.next();
        return pair == null ? -1 : pair.a();
    }

    static int swapped(int trips, boolean rare) {
        Cell left = new Cell(1), right = new Cell(2);
        for (int i = 0; i < trips; i++) {
            Cell sum = new Cell(left.value + right.value);
            left = right;
            right = sum;
            left.value++;
            if (rare) kept = right;
        }
        right.value *= 3;
        return left.value + right.value + (rare && kept == right ? ((Cell) kept).value : 0);
    }

    static int aliased(int i) {
        Cell own = new Cell(i), chosen = i % 2 == 0 ? own : new Cell(7), either = i % 3 == 0 ? new Cell(1) : new Cell(2);
        chosen.value++;
        synchronized (either) {
            either.value += own.value;
        }
        return own.value * 5 + chosen.value + either.value;
    }

    static long boxed(int trips, boolean rare) {
        Long first = 1000L, sum = first;
        for (int i = 0; i < trips; i++) sum += i;
        return rare && sum == first ? -1 : sum;
    }

    public static void main(String[] args) {
        long hash = 0;
        for (int i = 0; i < 4000; i++) {
            boolean rare = i > 1000 && i % 97 == 0;
            int trips = i % 5 == 0 ? 0 : i % 11;
            hash = hash * 31 + replaced(trips, rare) + swapped(trips, rare) + aliased(i) + boxed(trips, rare);
            hash += (returned(trips) == START ? 1 : returned(trips).b()) + new Late(i, trips).seen + given(rare ? null : START, trips);
        }
        System.out.println(hash);
    }
}
