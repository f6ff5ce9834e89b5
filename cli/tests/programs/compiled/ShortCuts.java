import java.nio.ByteBuffer;
import java.util.Arrays;

/** The edges of what compiled code does in a shorter way than the JDK. */
public class ShortCuts {
    static int matches(String text, String other) {
        return (text.equals(other) ? 1 : 0) + ("a".equals(text) ? 2 : 0) + (text.equals("ab") ? 4 : 0)
                + (text.equals("abc") ? 8 : 0) + ("abcd".equals(text) ? 16 : 0) + (text.equals("abcdefgh") ? 32 : 0)
                + (text.equals("abcdefghi") ? 64 : 0) + (text.equals("") ? 128 : 0) + (text.equals("\u00e9") ? 256 : 0);
    }

    /** Each length around a word, with a difference at each place. */
    static long equalStrings() {
        long sum = 0;
        for (int length = 0; length <= 10; length++) {
            String text = "abcdefghij".substring(0, length);
            sum = sum * 31 + matches(text, new String(text.toCharArray()));
            for (int place = 0; place < length; place++) {
                char[] changed = text.toCharArray();
                changed[place] = place % 2 == 0 ? '\u00e9' : '\0';
                sum = sum * 31 + matches(new String(changed), text);
            }
        }
        return sum;
    }

    /** A store outside the heap changes no field, but must be seen through another buffer. */
    static long aliasedBuffers(ByteBuffer written, ByteBuffer read) {
        long sum = 0;
        written.clear();
        for (int i = 0; i < 16; i++) {
            written.putInt(0, i).putInt(i * i);
            sum = sum * 3 + read.getInt(0) + read.getInt(4 * i) + written.position();
        }
        return sum;
    }

    /** All before the element that does not fit is copied, and nothing after it. */
    static long copyUntil(int misfit) {
        Object[] source = new Object[300];
        for (int i = 0; i < source.length; i++) source[i] = i == misfit ? (Object) i : i % 7 == 0 ? null : "text";
        String[] target = new String[302];
        try {
            System.arraycopy(source, 1, target, 2, 299);
        } catch (ArrayStoreException e) {
            target[0] = "failed";
        }
        return Arrays.hashCode(target);
    }

    public static void main(String[] args) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(64), other = buffer.duplicate();
        long strings = 0, buffers = 0, copies = 0;
        for (int round = 0; round < 3000; round++) {
            strings += equalStrings();
            buffers += aliasedBuffers(buffer, other);
        }
        for (int misfit = 0; misfit <= 300; misfit++) copies = copies * 31 + copyUntil(misfit);
        System.out.println(strings + " " + buffers + " " + copies);
    }
}
