// A virtual thread gives its carrier up even if one method enters a monitor and keeps the object where no analysis follows it.
//! jdk = 25
//! vm = ["-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1"]
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.BiConsumer;

public class UnbalancedLocks {
    static int count;

    /** Locks `holder[0]`, runs the action, and unlocks what it finds there again. */
    @SuppressWarnings("unchecked")
    static BiConsumer<Object[], Runnable> locker() throws Exception {
        ClassDesc runnable = ClassDesc.of("java.lang.Runnable");
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Locker"), type -> type
            .withInterfaceSymbols(ClassDesc.of("java.util.function.BiConsumer"))
            .withMethodBody("<init>", MTD_void, ClassFile.ACC_PUBLIC, code -> code.aload(0).invokespecial(CD_Object, "<init>", MTD_void).return_())
            .withMethodBody("accept", MethodTypeDesc.of(CD_void, CD_Object, CD_Object), ClassFile.ACC_PUBLIC, code -> code
                .aload(1).checkcast(CD_Object.arrayType()).iconst_0().aaload().monitorenter()
                .aload(2).checkcast(runnable).invokeinterface(runnable, "run", MTD_void)
                .aload(1).checkcast(CD_Object.arrayType()).iconst_0().aaload().monitorexit()
                .return_()));
        return (BiConsumer<Object[], Runnable>) MethodHandles.lookup().defineClass(bytes).getConstructor().newInstance();
    }

    public static void main(String[] args) throws Exception {
        var locker = locker();
        Object[] holder = {new Object()};

        // With one carrier, the second can only release the first if neither the holder nor the contender is pinned.
        Semaphore holding = new Semaphore(0), released = new Semaphore(0);
        Thread first = Thread.startVirtualThread(() -> locker.accept(holder, () -> {
            holding.release();
            released.acquireUninterruptibly();
            System.out.println("still held: " + Thread.holdsLock(holder[0]));
        }));
        holding.acquire();
        Thread contender = Thread.startVirtualThread(() -> locker.accept(holder, () -> System.out.println("entered")));
        while (contender.getState() != Thread.State.BLOCKED) Thread.sleep(5);
        Thread.startVirtualThread(() -> {
            System.out.println("held by another: " + Thread.holdsLock(holder[0]));
            released.release();
        }).join();
        first.join();
        contender.join();

        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            threads.add(Thread.startVirtualThread(() -> {
                for (int round = 0; round < 3000; round++) {
                    locker.accept(holder, () -> {
                        int seen = count;
                        Thread.yield();
                        count = seen + 1;
                    });
                    Thread.yield();
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(count);
    }
}
