// The plain form, with a report before each bytecode.
//! watched
class Watched {
    static int larger(int a) {
        return Math.max(a, 1);
    }
}
