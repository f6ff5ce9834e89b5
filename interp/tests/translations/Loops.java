// Every cycle has a back edge, which polls. A comparison is fused with its branch, and an `iinc` with the jump back.
class Loops {
    static long counted(int n) {
        long sum = 0;
        for (int i = 0; i < n; i++) sum += i;
        return sum;
    }

    // A branch backwards is inverted, and jumps over the back edge.
    static long testedLast(long n) {
        do n >>= 1; while (n > 9);
        return n;
    }
}
