// An exception searches each frame's table, from the top down.
class ExceptionDispatch {
    static int divide(int a, int b) {
        return a / b; // no table: the frame is popped
    }

    static int share(int cake, int guests) {
        try {
            return divide(cake, guests);
        } catch (NullPointerException wrongKind) {
            return -1;
        } finally {
            System.out.println("finally");
        }
    }

    public static void main(String[] args) {
        try {
            share(8, 0);
        } catch (ArithmeticException caught) {
            System.out.println(caught.getMessage());
        }
    }
}
