// args: 220000
// interpreter args: 25000

import java.util.Random;

/** Evaluates expression trees: interface calls with two receivers (Test) and with six (Expr). */
public class AstEvaluator {
    interface Expr {
        int evaluate(int[] variables);
    }

    interface Test {
        boolean holds(int[] variables);
    }

    record Constant(int value) implements Expr {
        public int evaluate(int[] variables) {
            return value;
        }
    }

    record Variable(int index) implements Expr {
        public int evaluate(int[] variables) {
            return variables[index];
        }
    }

    record Add(Expr left, Expr right) implements Expr {
        public int evaluate(int[] variables) {
            return left.evaluate(variables) + right.evaluate(variables);
        }
    }

    record Multiply(Expr left, Expr right) implements Expr {
        public int evaluate(int[] variables) {
            return left.evaluate(variables) * right.evaluate(variables);
        }
    }

    record Rotate(Expr operand, int distance) implements Expr {
        public int evaluate(int[] variables) {
            return Integer.rotateLeft(operand.evaluate(variables), distance);
        }
    }

    record Choose(Test test, Expr then, Expr otherwise) implements Expr {
        public int evaluate(int[] variables) {
            return (test.holds(variables) ? then : otherwise).evaluate(variables);
        }
    }

    record Less(Expr left, Expr right) implements Test {
        public boolean holds(int[] variables) {
            return left.evaluate(variables) < right.evaluate(variables);
        }
    }

    record Even(Expr operand) implements Test {
        public boolean holds(int[] variables) {
            return operand.evaluate(variables) % 2 == 0;
        }
    }

    static Expr generate(Random random, int depth) {
        if (depth == 0) {
            return random.nextBoolean() ? new Constant(random.nextInt(100)) : new Variable(random.nextInt(4));
        }
        Expr left = generate(random, depth - 1);
        Expr right = generate(random, depth - 1);
        return switch (random.nextInt(8)) {
            case 0 -> new Choose(new Less(left, right), generate(random, depth - 1), right);
            case 1 -> new Choose(new Even(left), right, generate(random, depth - 1));
            case 2, 3 -> new Multiply(left, right);
            case 4 -> new Add(new Rotate(left, random.nextInt(32)), right);
            default -> new Add(left, right);
        };
    }

    public static void main(String[] args) {
        int evaluations = Integer.parseInt(args[0]);
        Random random = new Random(3);
        Expr[] programs = new Expr[8];
        for (int i = 0; i < programs.length; i++) {
            programs[i] = generate(random, 7);
        }
        int[] variables = {1, 2, 3, 4};
        long checksum = 0;
        for (int i = 0; i < evaluations; i++) {
            int result = programs[i % programs.length].evaluate(variables);
            variables[i % variables.length] = result + i;
            checksum = checksum * 31 + result;
        }
        System.out.println("checksum " + checksum);
    }
}
