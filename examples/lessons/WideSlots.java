// A long or a double takes two slots of a frame's locals.
class WideSlots {
    static double scale(long count, int bonus, double rate) {
        long total = count + bonus;
        return total * rate;
    }

    public static void main(String[] args) {
        long big = 5_000_000_000L;
        int small = 7;
        double result = scale(big, small, 0.5);
        System.out.println(result);
    }
}
