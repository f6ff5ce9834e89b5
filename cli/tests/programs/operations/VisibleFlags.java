// Flags that change what a program sees.
//! vm = ["-XX:MaxJavaStackTraceDepth=3000", "-XX:AutoBoxCacheMax=2000", "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames",
//!       "-XX:SoftRefLRUPolicyMSPerMB=0", "-XX:+ExplicitGCInvokesConcurrent", "-XX:+UseSerialGC"]
import java.lang.ref.SoftReference;
import java.util.function.Supplier;

public class VisibleFlags {
    static Throwable dive(int depth) { return depth == 0 ? new Throwable() : dive(depth - 1); }

    static boolean isCached(int number) { return Integer.valueOf(number) == Integer.valueOf(number); }

    public static void main(String[] args) throws Exception {
        System.out.println(dive(2000).getStackTrace().length + " and " + dive(3500).getStackTrace().length + " frames");
        Supplier<Throwable> lambda = Throwable::new;
        System.out.println("the lambda's own frame: " + lambda.get().getStackTrace()[0].getMethodName());

        int cached = 0;
        for (int i = 0; i < 50_000; i++) if (isCached(i % 2001)) cached++;
        System.out.println(cached + " cached");

        SoftReference<Object> soft = new SoftReference<>(new Object());
        for (int i = 0; i < 3; i++) {
            Thread.sleep(5);
            System.gc();
        }
        System.out.println("an unused soft reference has " + soft.get());
    }
}
