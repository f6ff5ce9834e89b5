// args: 100 20
// interpreter args: 10 1

/**
 * Holds so many megabytes of small objects, and then serves so many million requests, of which the latest 10,000 stay
 * alive. With {@code -verbose:gc}, the pauses between "serving" and "served" show whether young collections depend on
 * the size of the heap. The last three are full ones.
 */
public class Pauses {
    static final int NODE_BYTES = 32;

    record Node(Node left, Node right, int size, long value) {}

    record Request(int number, byte[] body) {}

    static Node build(int count) {
        return count == 0 ? null : new Node(build(count / 2), build((count - 1) / 2), count, 3L * count);
    }

    static long sum(Node node) {
        return node == null ? 0 : node.size + node.value + sum(node.left) + sum(node.right);
    }

    static long serve(Request[] latest, int requests) {
        long sum = 0;
        for (int number = 0; number < requests; number++) {
            int place = number % latest.length;
            sum += latest[place] == null ? 0 : latest[place].number + latest[place].body.length;
            latest[place] = new Request(number, new byte[64 + number % 64]);
        }
        return sum;
    }

    public static void main(String[] args) {
        int megabytes = Integer.parseInt(args[0]);
        Node[] trees = new Node[megabytes];
        for (int i = 0; i < trees.length; i++) trees[i] = build(1_000_000 / NODE_BYTES);
        System.gc();

        System.out.println("serving");
        long sum = serve(new Request[10_000], Integer.parseInt(args[1]) * 1_000_000);
        System.out.println("served " + sum);

        for (int i = 0; i < 3; i++) System.gc();
        for (Node tree : trees) sum += sum(tree);
        System.out.println(sum);
    }
}
