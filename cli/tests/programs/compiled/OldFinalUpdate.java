// A class file older than version 53 may assign its static final field in any method, and compiled code sees the new value.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import jdk.internal.org.objectweb.asm.*;

public class OldFinalUpdate extends ClassLoader {
    public static void main(String[] args) throws Exception {
        var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_8, ACC_PUBLIC, "Cell", null, "java/lang/Object", new String[] {"java/util/function/IntSupplier", "java/util/function/IntConsumer"});
        writer.visitField(ACC_STATIC | ACC_FINAL, "value", "I", null, null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = writer.visitMethod(ACC_PUBLIC, "getAsInt", "()I", null, null);
        code.visitFieldInsn(GETSTATIC, "Cell", "value", "I");
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
        code = writer.visitMethod(ACC_PUBLIC, "accept", "(I)V", null, null);
        code.visitVarInsn(ILOAD, 1);
        code.visitFieldInsn(PUTSTATIC, "Cell", "value", "I");
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        byte[] bytes = writer.toByteArray();
        Object cell = new OldFinalUpdate().defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        boolean stale = false;
        for (int round = 1; round <= 10; round++) {
            ((java.util.function.IntConsumer) cell).accept(round);
            for (int i = 0; i < 100_000; i++) stale |= ((java.util.function.IntSupplier) cell).getAsInt() != round;
            Thread.sleep(10);
        }
        System.out.println("read a stale value: " + stale);
    }
}
