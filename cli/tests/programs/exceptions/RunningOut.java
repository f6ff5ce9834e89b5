// A stack that overflows in an initialiser, under a lock, in reflection or around a native call leaves a sound VM.
import java.io.File;
import java.util.concurrent.Callable;

public class RunningOut {
    static class Bottomless {
        static final int DEPTH = locked();
    }

    static synchronized int locked() {
        return locked() + 1;
    }

    static int reflective() throws Exception {
        return (int) RunningOut.class.getDeclaredMethod("reflective").invoke(null) + 1;
    }

    static int withNative() {
        return (new File("/").exists() ? 1 : 0) + withNative();
    }

    static void attempt(String label, Callable<?> action) {
        try {
            action.call();
        } catch (Throwable thrown) {
            System.out.println(label + ": " + thrown.getClass().getName() + ", locked: " + Thread.holdsLock(RunningOut.class));
        }
    }

    public static void main(String[] args) {
        attempt("initialiser", () -> Bottomless.DEPTH);
        attempt("the same again", () -> Bottomless.DEPTH);
        attempt("reflection", RunningOut::reflective);
        attempt("native", RunningOut::withNative);
        attempt("dimensions", () -> {
            for (Class<?> type = int.class; ; ) type = type.arrayType();
        });
    }
}
