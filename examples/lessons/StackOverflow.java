//! vm = ["-Xss256k"]

// Each call takes a frame, and a thread's stack has an end.
class StackOverflow {
    static void dive(int depth) {
        dive(depth + 1);
    }

    public static void main(String[] args) {
        try {
            dive(1);
        } catch (StackOverflowError error) {
            System.out.println("the stack is full");
        }
    }
}
