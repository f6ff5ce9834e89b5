// A handler is a block that starts with one operand. A `try` costs nothing, and a lock a cell at each end.
class Exceptions {
    static int caught(int a, int b) {
        try {
            return a / b;
        } catch (ArithmeticException e) {
            throw e;
        }
    }

    synchronized int locked(int a) {
        return a;
    }
}
