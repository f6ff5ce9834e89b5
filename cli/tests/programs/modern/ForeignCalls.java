// Every way in which a value travels to or from C: registers, the stack, structs, variable arguments, errno, arrays.
//! jdk = 25
//! vm = ["--enable-native-access=ALL-UNNAMED"]
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;

public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.ofAuto();

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    static MemorySegment pointer(String name, FunctionDescriptor type, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignCalls.class, name, type.toMethodType()), type, arena);
    }

    static int compare(MemorySegment left, MemorySegment right) {
        if (left.get(JAVA_INT, 0) == 7) System.gc();
        return Integer.compare(left.get(JAVA_INT, 0), right.get(JAVA_INT, 0));
    }

    static double many(byte a, float b, short c, double d, char e, boolean f, int g, long h, long i, byte j,
            double k, double l, double m, double n, double o, double p, float q, double r) {
        System.out.println("many: " + List.of(a, b, c, d, (int) e, f, g, h, i, j, k, l, m, n, o, p, q, r));
        return b + q;
    }

    static MemorySegment reversed(MemorySegment struct) {
        long[] words = struct.toArray(JAVA_LONG);
        MemorySegment result = ARENA.allocate(JAVA_LONG, words.length);
        for (int i = 0; i < words.length; i++) result.setAtIndex(JAVA_LONG, i, words[words.length - 1 - i]);
        return result;
    }

    static volatile Thread visitor;

    static MemorySegment visit(MemorySegment argument) {
        visitor = Thread.currentThread();
        System.out.println("in a C thread: daemon=" + visitor.isDaemon() + " " + visitor.getState());
        return MemorySegment.ofAddress(argument.address() + 1);
    }

    public static void main(String[] args) throws Throwable {
        downcalls();
        upcalls();
    }

    static void downcalls() throws Throwable {
        System.out.println("ldexp: " + (double) function("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT)).invokeExact(1.5, -3));
        System.out.println("fabsf: " + (float) function("fabsf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT)).invokeExact(-2.5f));
        MethodHandle ldiv = function("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG));
        System.out.println("ldiv: " + Arrays.toString(((MemorySegment) ldiv.invoke(ARENA, -47L, 5L)).toArray(JAVA_LONG)));

        // Each count of variable arguments leaves the stack differently aligned.
        for (int count : new int[] {0, 4, 5, 10}) {
            FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS);
            MemorySegment text = ARENA.allocate(200);
            List<Object> values = new ArrayList<>(List.of(text, 200L, ARENA.allocateFrom("%d %.1f ".repeat(count))));
            for (int i = 0; i < count; i++) {
                type = type.appendArgumentLayouts(JAVA_INT, JAVA_DOUBLE);
                values.addAll(List.of(-i, i + 0.5));
            }
            Object length = function("snprintf", type, Linker.Option.firstVariadicArg(3)).invokeWithArguments(values);
            System.out.println("snprintf: " + length + " " + text.getString(0));
        }

        FunctionDescriptor ofText = FunctionDescriptor.of(JAVA_INT, ADDRESS);
        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        Object status = function("chdir", ofText, Linker.Option.captureCallState("errno")).invoke(state, ARENA.allocateFrom("missing"));
        System.out.println("chdir: " + status + ", errno " + state.get(JAVA_INT, 0));

        MemorySegment array = MemorySegment.ofArray("ab1234\0".getBytes());
        MethodHandle atoi = function("atoi", ofText, Linker.Option.critical(true));
        System.out.println("atoi: " + atoi.invoke(array.asSlice(3)) + " " + atoi.invoke(ARENA.allocateFrom("-9")));
    }

    static void upcalls() throws Throwable {
        MemorySegment numbers = ARENA.allocateFrom(JAVA_INT, 9, -2, 7, 0, 5, 3);
        AddressLayout toInt = ADDRESS.withTargetLayout(JAVA_INT);
        MethodHandle qsort = function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        try (Arena arena = Arena.ofConfined()) {
            // More than fit in one page.
            Set<MemorySegment> pointers = new LinkedHashSet<>();
            for (int i = 0; i < 300; i++) pointers.add(pointer("compare", FunctionDescriptor.of(JAVA_INT, toInt, toInt), arena));
            qsort.invoke(numbers, 6L, 4L, new ArrayList<>(pointers).getLast());
            System.out.println("qsort: " + Arrays.toString(numbers.toArray(JAVA_INT)) + ", pointers: " + pointers.size());
        }

        FunctionDescriptor many = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_FLOAT, JAVA_SHORT, JAVA_DOUBLE, JAVA_CHAR,
                JAVA_BOOLEAN, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_BYTE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE,
                JAVA_DOUBLE, JAVA_DOUBLE, JAVA_FLOAT, JAVA_DOUBLE);
        System.out.println(LINKER.downcallHandle(pointer("many", many, ARENA), many).invokeWithArguments((byte) -1, 2f, (short) -3,
                4.0, '\uffff', true, -7, Long.MIN_VALUE, 9L, (byte) -10, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17f, 18.0));

        for (MemoryLayout[] members : new MemoryLayout[][] {{JAVA_LONG, JAVA_LONG}, {JAVA_DOUBLE, JAVA_DOUBLE},
                {JAVA_DOUBLE, JAVA_LONG}, {JAVA_LONG, JAVA_DOUBLE}, {JAVA_LONG, JAVA_DOUBLE, JAVA_LONG}}) {
            StructLayout struct = MemoryLayout.structLayout(members);
            FunctionDescriptor type = FunctionDescriptor.of(struct, struct);
            MemorySegment result = (MemorySegment) LINKER.downcallHandle(pointer("reversed", type, ARENA), type)
                    .invoke(ARENA, ARENA.allocateFrom(JAVA_LONG, 1L << 60, 2L << 60, 3L << 60).asSlice(0, struct));
            System.out.println(struct + ": " + Arrays.toString(result.toArray(JAVA_LONG)));
        }

        MemorySegment cell = ARENA.allocate(JAVA_LONG);
        function("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG))
                .invoke(cell, MemorySegment.NULL, pointer("visit", FunctionDescriptor.of(ADDRESS, ADDRESS), Arena.global()), 41L);
        function("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(cell.get(JAVA_LONG, 0), cell);
        System.out.println("it returned " + cell.get(JAVA_LONG, 0) + " and is " + visitor.getState());
    }
}
