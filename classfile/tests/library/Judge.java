// Defines and links each class in a file of lengths and bytes, and prints HotSpot's verdict on a line.
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.lang.invoke.MethodHandles;

public class Judge extends ClassLoader {
    static Throwable link(byte[] bytes) {
        try {
            Class<?> type = new Judge().defineClass(null, bytes, 0, bytes.length);
            // Looking for a field links its class, and runs none of its code.
            MethodHandles.privateLookupIn(type, MethodHandles.lookup()).findStaticGetter(type, "no such field", int.class);
            return null;
        } catch (ReflectiveOperationException e) {
            return e.getCause() instanceof NoSuchFieldError ? null : e.getCause() == null ? e : e.getCause();
        } catch (LinkageError | RuntimeException e) {
            return e;
        }
    }

    public static void main(String[] args) throws Exception {
        DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(args[0])));
        StringBuilder out = new StringBuilder();
        for (int length; (length = in.readInt()) >= 0; ) {
            Throwable fault = link(in.readNBytes(length));
            String verdict = fault == null ? "Sound" : fault.getClass().getSimpleName() + " " + fault.getMessage();
            out.append(verdict.replaceAll("[^ -~]+", " ")).append('\n');
        }
        System.out.print(out);
    }
}
