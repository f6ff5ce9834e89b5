// Each function of Math that the VM supplies is within 1 ulp of a value that is worked out to 40 digits.
import java.math.*;
import java.util.*;
import java.util.function.*;

public class MathBounds {
    static final MathContext DIGITS = new MathContext(40);
    static final BigDecimal ONE = BigDecimal.ONE, NEGLIGIBLE = new BigDecimal("1e-45");

    /** The sum of the terms x^n / n! for n = first, first + step and so on. With a step of 2 the signs alternate. */
    static BigDecimal series(BigDecimal x, int first, int step) {
        BigDecimal term = x.pow(first), sum = term, factor = step == 1 ? x : x.pow(2, DIGITS).negate();
        for (long n = first; term.abs().compareTo(NEGLIGIBLE) > 0; n += step) {
            term = term.multiply(factor).divide(BigDecimal.valueOf(step == 1 ? n + 1 : (n + 1) * (n + 2)), DIGITS);
            sum = sum.add(term, DIGITS);
        }
        return sum;
    }

    /** One step of Halley's method triples the digits of a close guess. */
    static BigDecimal log(BigDecimal x) {
        BigDecimal guess = new BigDecimal(StrictMath.log(x.doubleValue())), power = series(guess, 0, 1);
        return guess.add(x.subtract(power).divide(x.add(power), DIGITS).multiply(BigDecimal.valueOf(2)));
    }

    static void check(String name, DoubleUnaryOperator function, UnaryOperator<BigDecimal> exact) {
        // The C library's log10 is off by more at the first three.
        double[] known = {1.2852758158419877, 0.6007154497363079, 1.678168077773895};
        int beyond = 0;
        for (double[] samples : List.of(known, new Random(1).doubles(40, 0.4, 2.5).toArray())) {
            for (double x : samples) {
                BigDecimal value = exact.apply(new BigDecimal(x));
                double error = new BigDecimal(function.applyAsDouble(x)).subtract(value).abs().doubleValue();
                if (error > Math.ulp(value.doubleValue())) beyond++;
            }
        }
        System.out.println(name + " beyond 1 ulp: " + beyond);
    }

    public static void main(String[] args) {
        BigDecimal logOfTen = log(BigDecimal.TEN), exponent = new BigDecimal(2.7);
        check("sin", Math::sin, x -> series(x, 1, 2));
        check("cos", Math::cos, x -> series(x, 0, 2));
        check("tan", Math::tan, x -> series(x, 1, 2).divide(series(x, 0, 2), DIGITS));
        check("exp", Math::exp, x -> series(x, 0, 1));
        check("log", Math::log, MathBounds::log);
        check("log10", Math::log10, x -> log(x).divide(logOfTen, DIGITS));
        check("pow", x -> Math.pow(x, 2.7), x -> series(log(x).multiply(exponent, DIGITS), 0, 1));
        for (int n = 0; n <= 22; n++) System.out.print(Math.log10(Double.parseDouble("1e" + n)) + " ");
        for (double x : new double[] {0.0, -0.0, -1, Double.NaN, Double.POSITIVE_INFINITY}) System.out.print(Math.log10(x) + " ");
        System.out.println();
    }
}
