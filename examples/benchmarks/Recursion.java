// args: 41
// interpreter args: 32

/** Recursive static calls with little work in each: the cost of a call. */
public class Recursion {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int takeuchi(int x, int y, int z) {
        if (y >= x) {
            return z;
        }
        return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
    }

    static long queens(int all, int columns, int left, int right) {
        if (columns == all) {
            return 1;
        }
        long solutions = 0;
        for (int free = all & ~(columns | left | right); free != 0; free &= free - 1) {
            int bit = free & -free;
            solutions += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
        }
        return solutions;
    }

    public static void main(String[] args) {
        int size = Integer.parseInt(args[0]);
        int third = size / 3;
        System.out.println("fibonacci " + fibonacci(size));
        System.out.println("takeuchi " + takeuchi(size - 8, size / 2, third - 3));
        System.out.println("queens " + queens((1 << third) - 1, 0, 0, 0));
    }
}
