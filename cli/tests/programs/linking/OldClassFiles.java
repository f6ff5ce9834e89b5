// Class files of versions 45 to 50 run with jsr, ret and no StackMapTable; version 51 refuses them.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.reflect.Method;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;

public class OldClassFiles extends ClassLoader {
    /** `try { n = 100 / n; } catch (any) { n = -1; } finally { do n += 1000; while (n < 2000); }`, then twice `n++`. */
    static byte[] generate(int version) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(version, ACC_PUBLIC, "Old", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(I)I", null, null);
        Label start = new Label(), end = new Label(), handler = new Label(), done = new Label();
        Label cleanup = new Label(), loop = new Label(), nested = new Label(), increment = new Label();
        code.visitTryCatchBlock(start, end, handler, null);
        code.visitLabel(start);
        code.visitIntInsn(BIPUSH, 100);
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IDIV);
        code.visitVarInsn(ISTORE, 0);
        code.visitLabel(end);
        code.visitJumpInsn(JSR, cleanup);
        code.visitJumpInsn(GOTO, done);

        code.visitLabel(handler);
        code.visitVarInsn(ASTORE, 1);
        code.visitInsn(ICONST_M1);
        code.visitVarInsn(ISTORE, 0);
        code.visitJumpInsn(JSR, cleanup);

        code.visitLabel(done);
        code.visitJumpInsn(JSR, increment);
        code.visitJumpInsn(JSR, increment);
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IRETURN);

        code.visitLabel(cleanup);
        code.visitVarInsn(ASTORE, 2);
        code.visitLabel(loop);
        code.visitJumpInsn(JSR, nested);
        code.visitVarInsn(ILOAD, 0);
        code.visitIntInsn(SIPUSH, 2000);
        code.visitJumpInsn(IF_ICMPLT, loop);
        code.visitVarInsn(RET, 2);

        code.visitLabel(nested);
        code.visitVarInsn(ASTORE, 3);
        code.visitIincInsn(0, 1000);
        code.visitVarInsn(RET, 3);

        code.visitLabel(increment);
        code.visitVarInsn(ASTORE, 300);
        code.visitIincInsn(0, 1);
        code.visitVarInsn(RET, 300);
        code.visitMaxs(2, 301);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        for (int version : new int[] {V1_1, V1_2, V1_3, V1_4, V1_5, V1_6, V1_7}) {
            String label = "version " + (version & 0xFFFF) + ": ";
            byte[] bytes = generate(version);
            try {
                Method run = new OldClassFiles().defineClass("Old", bytes, 0, bytes.length).getMethod("run", int.class);
                long total = 0;
                for (int i = 0; i < 20_000; i++) {
                    total += (Integer) run.invoke(null, i % 50);
                }
                System.out.println(label + "normal=" + run.invoke(null, 4) + " caught=" + run.invoke(null, 0)
                    + " total=" + total);
            } catch (VerifyError e) {
                System.out.println(label + e.getClass().getName());
            }
        }
    }
}
