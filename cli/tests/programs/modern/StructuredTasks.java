// Structured concurrency, a preview of JDK 25: subtasks inherit scoped values, which survive a stack overflow.
//! jdk = 25
//! max_jdk = 25
//! javac = ["--enable-preview", "--release", "25"]
//! vm = ["--enable-preview"]
import java.util.concurrent.StructuredTaskScope;

public class StructuredTasks {
    static final ScopedValue<Integer> DEPTH = ScopedValue.newInstance();

    static void descend(int depth) {
        try {
            ScopedValue.where(DEPTH, depth + 1).run(() -> descend(DEPTH.get()));
        } catch (StackOverflowError e) {
            if (DEPTH.get() != depth) throw new IllegalStateException("a binding outlived its scope");
        }
    }

    static String fork() throws InterruptedException {
        try (var scope = StructuredTaskScope.open()) {
            var doubled = scope.fork(() -> DEPTH.get() * 2);
            var isVirtual = scope.fork(() -> Thread.currentThread().isVirtual());
            scope.join();
            return doubled.get() + " " + isVirtual.get();
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println(ScopedValue.where(DEPTH, 21).call(StructuredTasks::fork));
        try (var scope = StructuredTaskScope.open()) {
            scope.fork(() -> { Thread.sleep(600_000); return 0; });
            scope.fork(() -> DEPTH.get());
            scope.join();
        } catch (StructuredTaskScope.FailedException e) {
            System.out.println(e.getCause());
        }
        ScopedValue.where(DEPTH, 0).run(() -> descend(0));
        System.out.println("bound afterwards: " + DEPTH.isBound());
    }
}
