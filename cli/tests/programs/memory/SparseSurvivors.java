// Batches of one size after another, of which few objects stay, fit in a heap that their blocks would fill many times over.
// What moves keeps its contents, its hash, its monitor, its weak references and its place among the interned strings.
//! vm = ["-Xmx24m"]
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

public class SparseSurvivors {
    record Kept(byte[] bytes, int hash, WeakReference<byte[]> weak, String interned) {}

    static final List<Kept> kept = new ArrayList<>();

    static void batch(int size) throws InterruptedException {
        byte[][] batch = new byte[(8 << 20) / size][size];
        for (int i = 0; i < batch.length; i += 40) {
            byte[] bytes = batch[i];
            Arrays.fill(bytes, (byte) kept.size());
            synchronized (bytes) {
                kept.add(new Kept(bytes, bytes.hashCode(), new WeakReference<>(bytes), ("#" + kept.size()).intern()));
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (int size = 300; size < 9000; size += size / 3) {
            batch(size);
        }
        int intact = 0;
        for (int i = 0; i < kept.size(); i++) {
            Kept it = kept.get(i);
            synchronized (it.bytes) {
                boolean isSame = it.weak.get() == it.bytes && it.bytes.hashCode() == it.hash;
                intact += isSame && it.bytes[299] == (byte) i && ("#" + i).intern() == it.interned ? 1 : 0;
            }
        }
        System.out.println(intact + " of " + kept.size() + " are intact");
    }
}
