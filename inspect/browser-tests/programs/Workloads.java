import java.util.*;

// Programs that never end soon, each hard on the page in its own way.
class Workloads {
    Workloads left;
    Workloads right;

    static int dive(Workloads above, int depth) {
        return depth == 0 ? 0 : dive(above, depth - 1) + 1;
    }

    static Workloads tree(int depth) {
        Workloads node = new Workloads();
        if (depth > 0) {
            node.left = tree(depth - 1);
            node.right = tree(depth - 1);
        }
        return node;
    }

    static void sort(int[] numbers) {
        for (int i = 1; i < numbers.length; i++) {
            for (int j = i; j > 0 && numbers[j - 1] > numbers[j]; j--) {
                int larger = numbers[j - 1];
                numbers[j - 1] = numbers[j];
                numbers[j] = larger;
            }
        }
    }

    static void count() {
        Map<String, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < 5000; i++) {
            String key = "group " + i % 20;
            groups.computeIfAbsent(key, absent -> new ArrayList<>()).add(i);
            System.out.println(key);
        }
    }

    public static void main(String[] args) {
        switch (args[0]) {
            case "deep" -> dive(new Workloads(), 10_000);
            case "objects" -> tree(13);
            case "sort" -> sort(new Random(1).ints(200, 0, 1000).toArray());
            default -> count();
        }
    }
}
