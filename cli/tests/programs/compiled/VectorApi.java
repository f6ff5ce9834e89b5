//! javac = ["--add-modules", "jdk.incubator.vector"]
//! vm = ["--add-modules", "jdk.incubator.vector", "-Xbatch", "-XX:CompileThreshold=12"]
import static jdk.incubator.vector.VectorOperators.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Random;
import jdk.incubator.vector.*;

/** Each operation that has an intrinsic. Only a constant species has any, so each gets its own copy of the cases. */
public class VectorApi {
    static final int TRIPS = 24;
    static VectorSpecies<?> next;

    public static void main(String[] args) throws Exception {
        byte[] cases = VectorApi.class.getResourceAsStream("VectorCases.class").readAllBytes();
        VectorSpecies<?>[] all = {
            ByteVector.SPECIES_256, ShortVector.SPECIES_128, IntVector.SPECIES_256, IntVector.SPECIES_64,
            LongVector.SPECIES_256, FloatVector.SPECIES_256, DoubleVector.SPECIES_128,
        };
        for (VectorSpecies<?> species : all) {
            if (args.length > 0) break;
            run(cases, species);
        }
        // With an argument, every species that fits in a register.
        for (Class<?> element : new Class<?>[] {byte.class, short.class, int.class, long.class, float.class, double.class}) {
            for (int bits = 64; bits <= 256 && args.length > 0; bits *= 2) {
                run(cases, VectorSpecies.of(element, VectorShape.forBitSize(bits)));
            }
        }
        float[] floats = new float[1003];
        for (int i = 0; i < floats.length; i++) floats[i] = i % 13 - 6;
        for (int round = 0; round < TRIPS; round++) {
            System.out.println(dot(floats, round == 20 ? 700 : -1) + " " + changesSpecies(round == 22));
        }
    }

    static void run(byte[] cases, VectorSpecies<?> species) throws Exception {
        next = species;
        Class<?> copy = MethodHandles.lookup().defineHiddenClass(cases, true).lookupClass();
        ((Runnable) copy.getDeclaredConstructor().newInstance()).run();
    }

    /** Its vectors are live across a collection, a call and a path that is first taken late. */
    static float dot(float[] floats, int rare) {
        VectorSpecies<Float> species = FloatVector.SPECIES_256;
        FloatVector sum = FloatVector.zero(species), other = FloatVector.broadcast(species, 1f);
        for (int i = 0; i < floats.length; i += species.length()) {
            VectorMask<Float> inside = species.indexInRange(i, floats.length);
            FloatVector lanes = FloatVector.fromArray(species, floats, i, inside);
            VectorMask<Float> negative = lanes.lt(0);
            if (i + 4 == rare) System.out.println(sum + " " + other + " " + negative);
            if (i % 256 == 0) kept = new byte[20_000];
            FloatVector swapped = other;
            other = lanes.fma(lanes, sum);
            sum = swapped.blend(2f, negative);
            lanes.neg().intoArray(floats, i, inside);
        }
        return sum.add(other).reduceLanes(ADD);
    }

    static Object kept;

    static String changesSpecies(boolean changes) {
        IntVector vector = IntVector.zero(IntVector.SPECIES_256);
        for (int i = 0; i < 10; i++) {
            vector = changes && i == 5 ? IntVector.broadcast(IntVector.SPECIES_128, 7) : vector.add(i);
        }
        return vector.toString();
    }

    static Object randomArray(Class<?> element, Random random) {
        double[] edges = {0, -0.0, 1, -1, Double.NaN, Double.POSITIVE_INFINITY, -3e9, 0x1p31, 127, -128, 32767, -0x1p63};
        Object array = Array.newInstance(element, 32 + TRIPS);
        for (int i = 0; i < 32 + TRIPS; i++) {
            double edge = edges[random.nextInt(edges.length)];
            boolean isEdge = random.nextInt(3) == 0;
            long bits = isEdge ? (long) edge : random.nextLong();
            double real = isEdge ? edge : random.nextGaussian() * 1000;
            if (array instanceof byte[] bytes) bytes[i] = (byte) bits;
            if (array instanceof short[] shorts) shorts[i] = (short) bits;
            if (array instanceof int[] ints) ints[i] = (int) bits;
            if (array instanceof long[] longs) longs[i] = bits;
            if (array instanceof float[] floats) floats[i] = (float) real;
            if (array instanceof double[] doubles) doubles[i] = real;
        }
        return array;
    }

    static int hash(Object result) {
        if (result instanceof Object[] results) return Arrays.hashCode(Arrays.stream(results).mapToInt(VectorApi::hash).toArray());
        if (result instanceof Vector<?> vector) return Arrays.deepHashCode(new Object[] {vector.toArray()});
        if (result instanceof VectorMask<?> mask) return Arrays.hashCode(mask.toArray());
        return result.hashCode();
    }
}

/** A hidden class cannot have lambdas on JDK 17, so each group of cases is a method. */
@SuppressWarnings("unchecked")
class VectorCases implements Runnable {
    static final VectorSpecies<Object> S = (VectorSpecies<Object>) VectorApi.next;
    static final boolean IS_REAL = (Object) S.zero() instanceof FloatVector || (Object) S.zero() instanceof DoubleVector;
    static final Object A = VectorApi.randomArray(S.elementType(), new Random(1));
    static final Object B = VectorApi.randomArray(S.elementType(), new Random(2));
    static final VectorMask<Object> ODD = VectorMask.fromLong(S, 0xaaaaaaaaL);

    public void run() {
        int[] hashes = new int[6];
        for (int i = 0; i < VectorApi.TRIPS; i++) {
            Object[] results = {arithmetic(i), comparisons(i), masks(i), casts(i), IS_REAL ? reals(i) : bits(i), sums(i)};
            for (int group = 0; group < hashes.length; group++) {
                hashes[group] = hashes[group] * 31 + VectorApi.hash(results[group]);
            }
        }
        System.out.println(S + " " + Arrays.toString(hashes));
    }

    static Object[] arithmetic(int i) {
        Vector<Object> a = S.fromArray(A, i), b = S.fromArray(B, i);
        return new Object[] {a.add(b), a.sub(b, ODD), a.mul(b), a.min(b), a.max(b), a.neg(), a.abs(), a.addIndex(3)};
    }

    static Object[] comparisons(int i) {
        Vector<Object> a = S.fromArray(A, i), b = S.fromArray(B, i);
        return new Object[] {
            a.eq(b), a.lt(b), a.compare(NE, b), a.compare(LE, b, ODD), a.compare(GT, b), a.compare(GE, b), a.blend(b, a.lt(b)),
        };
    }

    static Object[] masks(int i) {
        VectorMask<Object> less = S.fromArray(A, i).lt(S.fromArray(B, i));
        return new Object[] {
            less.anyTrue(), less.allTrue(), less.trueCount(), less.firstTrue(), less.lastTrue(), less.toLong(), less.not(),
            less.and(ODD), less.or(ODD), less.laneIsSet(i % S.length()), S.indexInRange(i, 20),
        };
    }

    static Object[] casts(int i) {
        Vector<Object> a = S.fromArray(A, i);
        return new Object[] {
            a.castShape(ByteVector.SPECIES_64, 0), a.castShape(ShortVector.SPECIES_128, 0), a.castShape(IntVector.SPECIES_128, 0),
            a.castShape(LongVector.SPECIES_256, 0), a.castShape(FloatVector.SPECIES_128, 0),
            a.castShape(DoubleVector.SPECIES_256, 0), a.reinterpretAsBytes(),
        };
    }

    static Object[] reals(int i) {
        Vector<Object> a = S.fromArray(A, i), b = S.fromArray(B, i);
        return new Object[] {a.div(b), a.lanewise(SQRT), a.lanewise(FMA, b, a), a.test(IS_NAN), a.test(IS_NEGATIVE)};
    }

    static Object[] bits(int i) {
        Vector<Object> a = S.fromArray(A, i), b = S.fromArray(B, i);
        return new Object[] {
            a.lanewise(XOR, b), a.lanewise(LSHL, b), a.lanewise(ASHR, b), a.lanewise(LSHR, b), a.lanewise(LSHL, i),
            a.lanewise(ASHR, i), a.lanewise(LSHR, 3), a.lanewise(ROL, i), a.lanewise(ROR, 5), a.compare(UNSIGNED_LESS, b),
            a.lanewise(COUNT),
        };
    }

    static Object[] sums(int i) {
        Vector<Object> a = S.fromArray(A, i);
        return new Object[] {
            a.reduceLanesToLong(ADD), a.reduceLanesToLong(MUL), a.reduceLanesToLong(MIN), a.reduceLanesToLong(MAX),
            a.reduceLanesToLong(ADD, ODD), withLastLane(a, i),
        };
    }

    static Object withLastLane(Object vector, int i) {
        if (vector instanceof ByteVector v) return v.withLane(i % v.length(), v.lane(v.length() - 1));
        if (vector instanceof LongVector v) return v.withLane(i % v.length(), v.lane(v.length() - 1));
        if (vector instanceof FloatVector v) return v.withLane(i % v.length(), v.lane(v.length() - 1));
        return vector;
    }

    /** Releases differ in what they call these, and whether they have them. */
    static final Comparison UNSIGNED_LESS = (Comparison) operator("ULT", operator("UNSIGNED_LT", null));
    static final Unary COUNT = (Unary) operator("BIT_COUNT", NOT);

    static Object operator(String name, Object otherwise) {
        try {
            return VectorOperators.class.getField(name).get(null);
        } catch (ReflectiveOperationException absent) {
            return otherwise;
        }
    }
}
