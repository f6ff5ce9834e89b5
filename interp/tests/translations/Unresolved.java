// What names a class or a member starts with a handler that resolves it, and then rewrites the cell.
class Unresolved {
    static Object shared;
    int value;

    int fields(Unresolved other) {
        shared = "text";
        return value = other.value;
    }

    static Object objects(Object any) {
        return any instanceof String ? (String) any : new Object();
    }
}
