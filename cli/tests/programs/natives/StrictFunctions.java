// StrictMath gives the same bits on every JVM, and each function is the one that its name says.
import java.util.*;
import java.util.function.DoubleUnaryOperator;

public class StrictFunctions {
    public static void main(String[] args) {
        List<DoubleUnaryOperator> functions = List.of(StrictMath::sin, StrictMath::cos, StrictMath::tan, StrictMath::asin,
                StrictMath::acos, StrictMath::atan, StrictMath::sinh, StrictMath::cosh, StrictMath::tanh, StrictMath::log,
                StrictMath::log10, StrictMath::log1p, StrictMath::expm1, StrictMath::sqrt, x -> StrictMath.atan2(x, 3),
                x -> StrictMath.IEEEremainder(x, 3));
        double[] samples = {-0.0, 0.3, -2, 1e22, Double.MIN_VALUE, Double.POSITIVE_INFINITY, Double.NaN};
        for (DoubleUnaryOperator function : functions) {
            System.out.println(Arrays.stream(samples).map(function).mapToObj(Double::toHexString).toList());
        }
    }
}
