// The JVM has no registers: 100 and 98 meet on the operand stack.
class Addition {
    public static void main(String[] args) {
        int a = 100;
        int b = 98;
        int sum = a + b;
        int folded = 100 + 98; // javac adds these
        System.out.println(sum == folded);
    }
}
