/** What all generated programs share: their objects, and the loop that runs them until they are hot. */
public class Support {
    interface Program {
        long run(int x, long y, double z, Box shared);
    }

    private static boolean isCollectionDue, isVirtual;
    private static int pausesLeft;

    public static void main(String[] names) throws Exception {
        for (String name : names) {
            var task = new java.util.concurrent.FutureTask<>(() -> hash(Class.forName(name), 600));
            // From JDK 21 every other program runs on a virtual thread, and its frames are frozen at each pause.
            isVirtual = Runtime.version().feature() >= 21 && name.hashCode() % 2 == 0;
            if (isVirtual) {
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            } else {
                task.run();
            }
            System.out.println(name + " " + task.get());
        }
    }

    /** A loop may have millions of these. */
    static void pause() {
        if (isVirtual && pausesLeft-- > 0) Thread.yield();
    }

    public static long hash(Class<?> type, int rounds) throws Exception {
        Program program = (Program) type.getDeclaredConstructor().newInstance();
        Box shared = new Box(1);
        long hash = 0;
        for (int round = 0; round < rounds; round++) {
            // The inputs grow wilder late, so that code which was compiled for tame ones has to give up.
            int x = round < 400 ? round % 7 : round * 0x9e3779b9 >> (round & 31);
            Box.phase = round < 450 ? 1 : round < 520 ? 2 : 4;
            isCollectionDue = round % 130 == 0;
            pausesLeft = 5;
            try {
                hash = hash * 31 + program.run(x, (long) x * round << (round & 31), x / 3.0, shared);
            } catch (RuntimeException thrown) {
                hash = hash * 31 + code(thrown);
            }
            hash += Box.hash(shared) + Box.hash(Box.escaped) + (Thread.holdsLock(shared) ? 1 : 0);
        }
        Box.escaped = null;
        return hash;
    }

    /** Collects once in a few of the rounds, and says whether it has. */
    static boolean collectIfDue() {
        if (!isCollectionDue) return false;
        isCollectionDue = false;
        pause();
        System.gc();
        return true;
    }

    /** It recurs, so that some call of it is not inlined. */
    static int mix(Box box, int[] values, int depth) {
        box.i += values[depth % values.length]++;
        if (depth == 0) pause();
        return depth <= 0 ? box.i : mix(box, values, depth - 1) * 3 + depth;
    }

    static int code(RuntimeException thrown) {
        return thrown.getClass().getName().hashCode();
    }
}

class Box {
    static Box escaped;
    static int phase;
    int i;
    long l;
    byte b;
    volatile int v;
    Box next;

    Box(int i) {
        this.i = i;
    }

    static long hash(Box box) {
        return box == null ? 7 : box.i * 31L + box.l + box.b + box.v + (box.next == null ? 0 : box.next.i);
    }

    synchronized int bump(int by) {
        return i += by;
    }
}

interface Shape {
    int apply(int x, Box box);

    static Shape of(int x) {
        switch ((x >>> 1) % Box.phase) {
            case 0: return new Scale(x);
            case 1: return new Shift(x);
            case 2: return (y, box) -> box.i ^= x + y;
            default: return (y, box) -> (Box.escaped = box).i / y;
        }
    }
}

class Scale implements Shape {
    final int factor;

    Scale(int factor) {
        this.factor = factor;
    }

    public int apply(int x, Box box) {
        return x * factor;
    }
}

class Shift extends Scale {
    Shift(int factor) {
        super(factor);
    }

    public int apply(int x, Box box) {
        return super.apply(box.i++, box) >> x;
    }
}

record Value(int i, long l) {
    static final Value ZERO = new Value(0, 0);

    Value plus(int by) {
        return new Value(i + by, l * 3 + i);
    }
}
