// ConstantValue sets static fields of every type before the initialiser runs, and is ignored on instance fields.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.MethodVisitor;

public class ConstantValues extends ClassLoader {
    static final String[] TYPES = {"Z", "B", "C", "S", "I", "J", "F", "D", "Ljava/lang/String;"};
    static final Object[] VALUES = {1, -128, 65, -32768, Integer.MIN_VALUE, 1L << 40, -0f, 1e300, "constant"};

    static byte[] generate() {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, "Holder", null, "java/lang/Object", null);
        for (int i = 0; i < TYPES.length; i++) {
            writer.visitField(ACC_PUBLIC | ACC_STATIC | ACC_FINAL, "constant" + i, TYPES[i], null, VALUES[i]);
        }
        writer.visitField(ACC_PUBLIC | ACC_STATIC, "mutable", "I", null, 20);
        writer.visitField(ACC_PUBLIC | ACC_FINAL, "instance", "I", null, 99);

        MethodVisitor code = writer.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
        code.visitFieldInsn(GETSTATIC, "Holder", "mutable", "I");
        code.visitInsn(ICONST_1);
        code.visitInsn(IADD);
        code.visitFieldInsn(PUTSTATIC, "Holder", "mutable", "I");
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);

        code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = generate();
        Class<?> holder = new ConstantValues().defineClass("Holder", bytes, 0, bytes.length);
        for (int i = 0; i < TYPES.length; i++) {
            System.out.println(TYPES[i] + ": " + holder.getField("constant" + i).get(null));
        }
        System.out.println("the string is interned: " + (holder.getField("constant8").get(null) == "constant"));
        System.out.println("incremented by the initialiser: " + holder.getField("mutable").get(null));
        System.out.println("instance field: " + holder.getField("instance").get(holder.getConstructor().newInstance()));
    }
}
