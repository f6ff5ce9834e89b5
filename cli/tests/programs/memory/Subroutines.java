// A collection inside a subroutine keeps what its caller has in locals and on the stack, and nothing else.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.ref.WeakReference;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;

public class Subroutines extends ClassLoader {
    /** As a reference, this would name an address just inside the heap, where no object starts. */
    static final int LOOKS_LIKE_A_REFERENCE = 0x10000001;

    static WeakReference<Object> latest;

    public static Object make() {
        Object made = new int[] {42};
        latest = new WeakReference<>(made);
        return made;
    }

    public static void collect() {
        System.gc();
        System.out.println(latest.get() == null ? "collected" : "kept");
    }

    public static void use(Object object) {
        System.out.println(((int[]) object)[0]);
    }

    static void call(MethodVisitor code, String name, String descriptor) {
        code.visitMethodInsn(INVOKESTATIC, "Subroutines", name, descriptor, false);
    }

    static byte[] generate() {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V1_4, ACC_PUBLIC, "Old", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(JLjava/lang/Object;)V", null, null);
        Label plain = new Label(), overOperand = new Label();

        // Local 1 is an object for one caller, half of a long for the next, and an int for the last.
        call(code, "make", "()Ljava/lang/Object;");
        code.visitVarInsn(ASTORE, 1);
        code.visitJumpInsn(JSR, plain);
        code.visitVarInsn(ALOAD, 1);
        call(code, "use", "(Ljava/lang/Object;)V");
        // HotSpot would keep an object that only a number has replaced.
        code.visitInsn(ACONST_NULL);
        code.visitVarInsn(ASTORE, 1);
        code.visitLdcInsn((long) LOOKS_LIKE_A_REFERENCE);
        code.visitVarInsn(LSTORE, 0);
        code.visitJumpInsn(JSR, plain);
        code.visitLdcInsn(LOOKS_LIKE_A_REFERENCE);
        code.visitVarInsn(ISTORE, 1);
        code.visitJumpInsn(JSR, plain);

        call(code, "make", "()Ljava/lang/Object;");
        code.visitJumpInsn(JSR, overOperand);
        call(code, "use", "(Ljava/lang/Object;)V");
        code.visitVarInsn(ALOAD, 2);
        call(code, "use", "(Ljava/lang/Object;)V");
        code.visitInsn(RETURN);

        code.visitLabel(plain);
        code.visitVarInsn(ASTORE, 3);
        call(code, "collect", "()V");
        code.visitVarInsn(RET, 3);

        // Its return address is still on the stack during the collection.
        code.visitLabel(overOperand);
        call(code, "collect", "()V");
        code.visitVarInsn(ASTORE, 3);
        code.visitVarInsn(RET, 3);
        code.visitMaxs(2, 4);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = generate();
        Class<?> old = new Subroutines().defineClass("Old", bytes, 0, bytes.length);
        old.getMethod("run", long.class, Object.class).invoke(null, 0L, new int[] {7});
    }
}
