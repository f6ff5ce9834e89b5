// A monitor that a method entered and never left does not pass to a thread that starts after its owner has ended.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import jdk.internal.org.objectweb.asm.*;

public class MonitorOfEndedThread extends ClassLoader {
    static void inThread(Runnable task) throws Exception {
        Thread thread = new Thread(task);
        thread.start();
        thread.join();
        Thread.sleep(200);
    }

    public static void main(String[] args) throws Exception {
        var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, "Taker", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "take", "(Ljava/lang/Object;)V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitInsn(MONITORENTER);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        byte[] bytes = writer.toByteArray();
        var take = new MonitorOfEndedThread().defineClass(null, bytes, 0, bytes.length).getMethod("take", Object.class);
        Object lock = new Object();
        inThread(() -> {
            // Often enough for the method to be compiled.
            for (int i = 0; i < 5000; i++) {
                try {
                    take.invoke(null, lock);
                } catch (ReflectiveOperationException e) {
                    // A VM may enforce structured locking.
                }
            }
        });
        inThread(() -> {
            System.out.println("a new thread holds the monitor: " + Thread.holdsLock(lock));
            synchronized (lock) {
                System.out.println("and can enter it");
            }
        });
    }
}
