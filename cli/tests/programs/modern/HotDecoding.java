// Compiled code decodes and encodes text alike wherever its first byte above 127 is, or if it has none.
//! jdk = 21
import static java.nio.charset.StandardCharsets.*;

public class HotDecoding {
    public static void main(String[] args) {
        int hash = 0;
        for (int round = 0; round < 20_000; round++) {
            String text = "a".repeat(round % 19) + (round % 3 == 0 ? "" : round % 3 == 1 ? "\u00e9" : "\u20ac") + "z".repeat(round % 5);
            byte[] bytes = text.getBytes(UTF_8);
            if (!new String(bytes, UTF_8).equals(text)) System.out.println("differs: " + round);
            hash = hash * 31 + new String(bytes, US_ASCII).hashCode() + text.getBytes(US_ASCII).length;
        }
        System.out.println(hash);
    }
}
