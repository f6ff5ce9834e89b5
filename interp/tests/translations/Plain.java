// Nothing is folded, so that a deoptimised frame can go on from any bytecode.
//! plain
class Plain {
    static int sum(int a, int b) {
        int sum = a + b;
        return sum;
    }
}
