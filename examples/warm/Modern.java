// jdk: 25
// javac: --add-modules jdk.incubator.vector -XDignore.symbol.file
// vm: --add-modules jdk.incubator.vector --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.util.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;
import jdk.incubator.vector.*;
import sun.misc.Unsafe;

/** Hot paths of today's servers and data engines, for JDK 25. Each probe returns a checksum. */
public class Modern {
    static final byte[] BYTES = new byte[1 << 16], COPY = new byte[1 << 16];
    static final float[] FLOATS = new float[4096];
    static final MemorySegment SEGMENT = Arena.global().allocate(1 << 16);
    static final MethodHandle ABS = Linker.nativeLinker().downcallHandle(
        Linker.nativeLinker().defaultLookup().findOrThrow("abs"), FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT));
    static final VectorSpecies<Float> SPECIES = FloatVector.SPECIES_128;
    static final Unsafe UNSAFE;

    static {
        new Random(3).nextBytes(BYTES);
        for (int i = 0; i < FLOATS.length; i++) FLOATS[i] = BYTES[i] % 8;
        SEGMENT.copyFrom(MemorySegment.ofArray(BYTES));
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static long aesGcm() throws Exception {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(BYTES, 0, 32, "AES"), new GCMParameterSpec(128, BYTES, 32, 12));
        return cipher.doFinal(BYTES, 0, 16384)[16390];
    }

    public static long chaCha() throws Exception {
        Cipher cipher = Cipher.getInstance("ChaCha20-Poly1305");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(BYTES, 0, 32, "ChaCha20"), new IvParameterSpec(BYTES, 32, 12));
        return cipher.doFinal(BYTES, 0, 16384)[16390];
    }

    public static long downcalls() throws Throwable {
        long sum = 0;
        for (int i = 0; i < 4096; i++) sum += (int) ABS.invokeExact((int) BYTES[i]);
        return sum;
    }

    public static long segmentReads() {
        long sum = 0;
        for (long at = 0; at < SEGMENT.byteSize(); at += 4) sum += SEGMENT.get(ValueLayout.JAVA_INT, at);
        return sum;
    }

    public static long shortUnsafeCopies() {
        long base = Unsafe.ARRAY_BYTE_BASE_OFFSET;
        for (int i = 0; i < 2000; i++) UNSAFE.copyMemory(BYTES, base + i, COPY, base + 32 * i, 16 + (i & 15));
        return COPY[3210];
    }

    public static long vectorDot() {
        FloatVector sum = FloatVector.zero(SPECIES);
        for (int i = 0; i < FLOATS.length; i += SPECIES.length()) {
            FloatVector lanes = FloatVector.fromArray(SPECIES, FLOATS, i);
            sum = lanes.fma(lanes, sum);
        }
        return (long) sum.reduceLanes(VectorOperators.ADD);
    }
}
