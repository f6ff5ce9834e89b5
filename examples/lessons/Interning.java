// Equal literals are one object. `new String` is another.
class Interning {
    public static void main(String[] args) {
        String literal = "a";
        String copy = new String("a");
        String interned = copy.intern();
        System.out.println(literal == copy);
        System.out.println(literal == interned);

        String built = new String(new char[] {'z', 'q'});
        built.intern(); // the table has no "zq" yet
        System.out.println(built == "zq");
    }
}
