//! vm = ["-Xbatch"]
// A worker thread with the default stack walks 2,000 nested folders with forEach, after forEach has become hot elsewhere.
import java.util.*;
import java.util.function.Consumer;

public class NestedFolders {
    static class Folder { final List<Folder> children = new ArrayList<>(); }
    static int counted, other;
    static void count(Folder folder) { counted++; folder.children.forEach(child -> count(child)); }

    public static void main(String[] args) throws Exception {
        List<Integer> numbers = new ArrayList<>(List.of(1, 2));
        List<Consumer<Integer>> uses = List.of(x -> other += x, x -> other -= x, x -> other ^= x, x -> other |= x);
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < 10_000; i++) numbers.forEach(uses.get(i & 3));
        }
        Folder root = new Folder(), last = root;
        for (int i = 1; i < 2000; i++) last.children.add(last = new Folder());
        Thread worker = new Thread(() -> {
            try { count(root); System.out.println("folders: " + counted); } catch (StackOverflowError e) { System.out.println("stack overflow"); }
        });
        worker.start();
        worker.join();
    }
}
