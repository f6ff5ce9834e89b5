// args: 90
// interpreter args: 3

import java.util.Random;

/** Products of double matrices, in a loop order that vectorises and in one that is a reduction. */
public class MatrixMultiply {
    static final int ORDER = 200;

    static double[][] randomMatrix(Random random) {
        double[][] matrix = new double[ORDER][ORDER];
        for (double[] row : matrix) {
            for (int j = 0; j < row.length; j++) {
                row[j] = random.nextDouble() * 2 / ORDER;
            }
        }
        return matrix;
    }

    static double[][] multiplyByDots(double[][] a, double[][] b) {
        double[][] product = new double[a.length][b[0].length];
        for (int i = 0; i < a.length; i++) {
            for (int j = 0; j < b[0].length; j++) {
                double sum = 0;
                for (int k = 0; k < b.length; k++) {
                    sum += a[i][k] * b[k][j];
                }
                product[i][j] = sum;
            }
        }
        return product;
    }

    static double[][] multiplyByRows(double[][] a, double[][] b) {
        double[][] product = new double[a.length][b[0].length];
        for (int i = 0; i < a.length; i++) {
            double[] target = product[i];
            for (int k = 0; k < b.length; k++) {
                double scale = a[i][k];
                double[] row = b[k];
                for (int j = 0; j < target.length; j++) {
                    target[j] += scale * row[j];
                }
            }
        }
        return product;
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        Random random = new Random(1);
        double[][] left = randomMatrix(random);
        double[][] right = randomMatrix(random);
        double[][] state = randomMatrix(random);
        for (int round = 0; round < rounds; round++) {
            state = multiplyByRows(multiplyByDots(left, state), right);
        }
        long checksum = 0;
        for (double[] row : state) {
            for (double value : row) {
                checksum = checksum * 31 + Double.doubleToLongBits(value);
            }
        }
        System.out.println("corner " + state[0][0] + ", checksum " + checksum);
    }
}
