// With a compiler, a branch counts its two ways in a data cell, and a back edge counts down to when its loop is hot.
//! profile
class Profiled {
    static int counted(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += i;
        return sum;
    }
}
