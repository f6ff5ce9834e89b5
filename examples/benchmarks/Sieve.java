// args: 150
// interpreter args: 18

/** A smallest-prime-factor sieve and a totient table: loops over int arrays, with bounds checks. */
public class Sieve {
    static int[] smallestFactors(int limit) {
        int[] factors = new int[limit + 1];
        for (int i = 2; i <= limit; i++) {
            if (factors[i] != 0) {
                continue;
            }
            for (int multiple = i; multiple <= limit; multiple += i) {
                if (factors[multiple] == 0) {
                    factors[multiple] = i;
                }
            }
        }
        return factors;
    }

    static int[] totients(int[] factors) {
        int[] totients = new int[factors.length];
        totients[1] = 1;
        for (int i = 2; i < factors.length; i++) {
            int prime = factors[i];
            int rest = i / prime;
            totients[i] = totients[rest] * (factors[rest] == prime ? prime : prime - 1);
        }
        return totients;
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        long primes = 0;
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            int[] factors = smallestFactors(500_000 + round);
            int[] totients = totients(factors);
            for (int i = 2; i < factors.length; i++) {
                if (factors[i] == i) {
                    primes++;
                }
                checksum += totients[i];
            }
        }
        System.out.println("primes " + primes + ", checksum " + checksum);
    }
}
