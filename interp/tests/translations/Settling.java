// Sometimes an operand that stands for a local must be copied into its own slot after all.
class Settling {
    // The local is about to change.
    static int overwritten(int a) {
        return a + a++;
    }

    // A callee's locals are its caller's operands.
    static int arguments(int a, int b) {
        return a + Math.max(a, b);
    }

    // Both paths must leave the operands in the same place.
    static int joined(int a, boolean b) {
        return a + (b ? 1 : 2);
    }
}
