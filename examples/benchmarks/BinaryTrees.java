// args: 19
// interpreter args: 14

/** Allocates short-lived trees of several depths while one large tree stays alive. */
public class BinaryTrees {
    static final class Node {
        final int value;
        final Node left;
        final Node right;

        Node(int value, Node left, Node right) {
            this.value = value;
            this.left = left;
            this.right = right;
        }

        long sum() {
            return left == null ? value : value + left.sum() + right.sum();
        }
    }

    static Node build(int depth, int value) {
        if (depth == 0) {
            return new Node(value, null, null);
        }
        return new Node(value, build(depth - 1, value + 1), build(depth - 1, value ^ depth));
    }

    public static void main(String[] args) {
        int maxDepth = Integer.parseInt(args[0]);
        Node longLived = build(maxDepth + 1, 0);
        for (int depth = 4; depth < maxDepth; depth += 4) {
            int trees = 1 << (maxDepth - depth + 4);
            long sum = 0;
            for (int i = 0; i < trees; i++) {
                sum += build(depth, i).sum();
            }
            System.out.println(trees + " trees of depth " + depth + ": " + sum);
        }
        System.out.println("long-lived tree: " + longLived.sum());
    }
}
