// What JDK 21 has only as previews: an instance main method, scoped values and foreign calls.
//! jdk = 21
//! max_jdk = 21
//! javac = ["--enable-preview", "--release", "21"]
//! vm = ["--enable-preview", "--enable-native-access=ALL-UNNAMED"]
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;

public class Previews {
    static final ScopedValue<Integer> FACTOR = ScopedValue.newInstance();

    static long scale(long value) {
        return value * FACTOR.get();
    }

    void main() throws Throwable {
        Linker linker = Linker.nativeLinker();
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG);
        MethodHandle labs = linker.downcallHandle(linker.defaultLookup().find("labs").orElseThrow(), type);
        try (Arena arena = Arena.ofShared()) {
            MethodHandle target = MethodHandles.lookup().findStatic(Previews.class, "scale", type.toMethodType());
            MethodHandle scale = linker.downcallHandle(linker.upcallStub(target, type, arena), type);
            LongCall call = MethodHandleProxies.asInterfaceInstance(LongCall.class, MethodHandles.filterReturnValue(labs, scale));
            System.out.println(ScopedValue.where(FACTOR, 3).call(() -> call.apply(-14)));
        }
    }

    public interface LongCall {
        long apply(long value);
    }
}
