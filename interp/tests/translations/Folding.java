// Loads, stores and the small constants of arithmetic cost no cell: they become operands of the instruction beside them.
class Folding {
    static int sum(int a, int b) {
        int sum = a + b;
        return sum;
    }

    static long constants(long a) {
        return a * 3 + 0x1_0000_0002L;
    }

    static double roundDouble(int a) {
        return -a * 2.0;
    }

    static void element(int[] array, int index) {
        array[index] = array[0] + array.length;
    }
}
