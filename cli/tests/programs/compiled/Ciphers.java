// The intrinsics for ciphers, digests, checksums, Base64 and text give what the JDK's own code does, on random inputs.
//! vm = ["-Xbatch", "-XX:CompileThreshold=100"]
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.spec.AlgorithmParameterSpec;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class Ciphers {
    static final int ROUNDS = 260;
    static final Random RANDOM = new Random(16);
    static long hash;

    static void note(long value) {
        hash = hash * 1_000_003 + value;
    }

    static void note(byte[] bytes) {
        for (byte b : bytes) note(b);
    }

    static void report(String name) {
        System.out.println(name + " " + hash);
        hash = 0;
    }

    /** Some are all ones or all zeros, which is where carries go wrong. */
    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        int kind = RANDOM.nextInt(8);
        if (kind > 1) RANDOM.nextBytes(bytes);
        if (kind == 1) Arrays.fill(bytes, (byte) -1);
        return bytes;
    }

    static int length() {
        return RANDOM.nextInt(RANDOM.nextInt(12) == 0 ? 1500 : 160);
    }

    /** In two pieces, from an odd place, and in place half of the time. */
    static byte[] crypt(Cipher cipher, byte[] input) throws Exception {
        int start = RANDOM.nextInt(5), cut = RANDOM.nextInt(input.length + 1);
        byte[] from = new byte[start + input.length + 32], to = RANDOM.nextBoolean() ? from : from.clone();
        System.arraycopy(input, 0, from, start, input.length);
        int done = cipher.update(from, start, cut, to, start);
        done += cipher.doFinal(from, start + cut, input.length - cut, to, start + done);
        return Arrays.copyOfRange(to, start, start + done);
    }

    static void cipher(String name) throws Exception {
        String algorithm = name.split("[/-]")[0];
        for (int round = 0; round < ROUNDS; round++) {
            byte[] secret = new byte[switch (algorithm) { case "AES" -> 16 + round % 3 * 8; case "DES" -> 8; default -> 32; }];
            RANDOM.nextBytes(secret);
            AlgorithmParameterSpec start = switch (name) {
                case "AES/ECB/PKCS5Padding" -> null;
                case "AES/GCM/NoPadding" -> new GCMParameterSpec(128, bytes(12 + round % 2 * 5));
                case "ChaCha20" -> new ChaCha20ParameterSpec(bytes(12), round % 2 == 0 ? 0 : -RANDOM.nextInt(30));
                case "ChaCha20-Poly1305" -> new IvParameterSpec(bytes(12));
                default -> new IvParameterSpec(bytes(algorithm.equals("DES") ? 8 : 16));
            };
            byte[] plain = bytes(length()), text = plain;
            for (int direction : new int[] {Cipher.ENCRYPT_MODE, Cipher.DECRYPT_MODE}) {
                Cipher cipher = Cipher.getInstance(name);
                cipher.init(direction, new SecretKeySpec(secret, algorithm), start);
                note(text = crypt(cipher, text));
            }
            if (!Arrays.equals(plain, text)) throw new AssertionError(name);
        }
        report(name);
    }

    static void digests() throws Exception {
        for (String name : List.of("MD5", "SHA3-256", "SHA3-512")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            for (int round = 0; round < ROUNDS; round++) {
                digest.update(bytes(length()));
                note(digest.digest(bytes(length())));
            }
            report(name);
        }
    }

    static void checksums() {
        ByteBuffer direct = ByteBuffer.allocateDirect(1500);
        for (Checksum sum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int round = 0; round < ROUNDS; round++) {
                byte[] bytes = bytes(length());
                int start = RANDOM.nextInt(bytes.length + 1);
                sum.update(bytes, start, bytes.length - start);
                sum.update(direct.clear().put(bytes).flip().position(start));
                note(sum.getValue());
            }
            report(sum.getClass().getSimpleName());
        }
    }

    static void base64() {
        Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder()};
        Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
        for (int round = 0; round < 6 * ROUNDS; round++) {
            byte[] text = encoders[round % 3].encode(bytes(length()));
            note(text);
            if (round % 2 == 0 && text.length > 0) text[RANDOM.nextInt(text.length)] = (byte) round;
            try {
                note(decoders[round % 3].decode(text));
                byte[] roomy = new byte[text.length];
                note(Arrays.copyOf(roomy, decoders[round % 3].decode(text, roomy)));
            } catch (IllegalArgumentException e) {
                note(e.getMessage().hashCode());
            }
        }
        report("Base64");
    }

    static String text(int length, String letters) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = letters.charAt(RANDOM.nextInt(letters.length()));
        return new String(chars);
    }

    static void strings() throws Exception {
        for (int round = 0; round < 4 * ROUNDS; round++) {
            // The last two letters have the same bytes, the other way round.
            String wide = text(length(), "a\u00e9\u0161\u6101"), narrow = text(length(), "ab\u00e9");
            note(wide.indexOf(text(1 + round % 5, "a\u0161\u6101"), round % 40 - 3));
            note(wide.indexOf(text(1 + round % 4, "a\u00e9")));
            note(wide.indexOf('\u6101', round % 50));
            note(wide.hashCode());
            note(narrow.hashCode());
            note(Arrays.hashCode(wide.toCharArray()));
            note(Arrays.hashCode(narrow.getBytes(StandardCharsets.ISO_8859_1)));
            note(Arrays.hashCode(wide.chars().toArray()));
            ByteBuffer encoded = ByteBuffer.allocate(200);
            StandardCharsets.ISO_8859_1.newEncoder().encode(CharBuffer.wrap((narrow + wide).toCharArray()), encoded, true);
            note(encoded.array());
        }
        report("strings");
    }

    public static void main(String[] args) throws Exception {
        for (String mode : List.of("ECB/PKCS5Padding", "CBC/PKCS5Padding", "CTR/NoPadding", "GCM/NoPadding")) cipher("AES/" + mode);
        for (String name : List.of("DES/CBC/PKCS5Padding", "ChaCha20", "ChaCha20-Poly1305")) cipher(name);
        digests();
        checksums();
        base64();
        strings();
    }
}
