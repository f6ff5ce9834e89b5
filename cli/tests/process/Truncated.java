import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.function.Consumer;
import java.util.zip.*;

/** Touches a mapped file in every way: until the code is hot, and then once more after the file has been truncated. */
public class Truncated {
    static final VarHandle LONGS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
    static final int AT = 8192;
    static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(64);
    static long sink;

    public static void main(String[] args) throws Exception {
        List<Consumer<ByteBuffer>> accesses = List.of(
            buffer -> sink += buffer.get(AT),
            buffer -> sink += buffer.getChar(AT),
            buffer -> sink += buffer.getDouble(AT),
            buffer -> buffer.putInt(AT, 0),
            buffer -> LONGS.setVolatile(buffer, AT, 0L),
            buffer -> LONGS.compareAndSet(buffer, AT, 0L, 0L),
            buffer -> LONGS.getAndAdd(buffer, AT, 0L),
            buffer -> buffer.get(AT, new byte[100]),
            buffer -> buffer.put(AT, new byte[100]),
            buffer -> buffer.slice(AT, 400).asIntBuffer().get(new int[100]),
            buffer -> sink += buffer.slice(AT - 4096 - 8, 64).mismatch(ZEROS),
            buffer -> new CRC32().update(buffer.slice(AT, 100)),
            buffer -> new Adler32().update(buffer.slice(AT, 100)));
        try (var file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, 4 << 20);
            for (var access : accesses) {
                for (int i = 0; i < 7000; i++) access.accept(buffer);
            }
            file.truncate(4096);
            int errors = 0;
            for (var access : accesses) errors += fails(() -> access.accept(buffer));
            errors += fails(() -> buffer.get(0, new byte[4 << 20]));
            System.out.println(errors + " of " + (accesses.size() + 1) + " failed; the rest of the file holds " + buffer.get(0));
        }
    }

    static int fails(Runnable access) {
        long before = sink;
        try {
            access.run();
            return 0;
        } catch (InternalError e) {
            return sink == before ? 1 : 0;
        }
    }
}
