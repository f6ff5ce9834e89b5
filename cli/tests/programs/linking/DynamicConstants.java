// A dynamic constant is resolved once, at first use; a failure is remembered and its bootstrap is not run again.
//! max_jdk = 21
//! javac = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
//! vm = ["--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"]
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.ConstantDynamic;
import jdk.internal.org.objectweb.asm.Handle;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Type;

public class DynamicConstants extends ClassLoader {
    static final String OBJECT = "Ljava/lang/Object;";
    static final Handle BOOTSTRAP = new Handle(H_INVOKESTATIC, "DynamicConstants", "bootstrap",
        "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;[" + OBJECT + ")" + OBJECT, false);

    public static Object bootstrap(MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) {
        System.out.println("  bootstrap " + name + " as " + type.getName() + " for " + lookup.lookupClass().getName()
            + " with " + Arrays.toString(arguments));
        return switch (name) {
            case "first" -> arguments[0];
            case "nothing" -> null;
            case "exception" -> throw new IllegalStateException();
            case "linkage" -> throw new NoSuchFieldError();
            default -> new StringBuilder(name);
        };
    }

    static ConstantDynamic constant(String name, String descriptor, Object... arguments) {
        return new ConstantDynamic(name, descriptor, BOOTSTRAP, arguments);
    }

    static void check(String label, ConstantDynamic constant) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, "User", null, "java/lang/Object", null);
        for (String name : new String[] {"one", "two"}) {
            MethodVisitor code =
                writer.visitMethod(ACC_PUBLIC | ACC_STATIC, name, "()" + constant.getDescriptor(), null, null);
            code.visitLdcInsn(constant);
            code.visitInsn(Type.getType(constant.getDescriptor()).getOpcode(IRETURN));
            code.visitMaxs(0, 0);
        }
        byte[] bytes = writer.toByteArray();
        Class<?> user = new DynamicConstants().defineClass("User", bytes, 0, bytes.length);
        Method[] uses = {user.getMethod("one"), user.getMethod("one"), user.getMethod("two")};
        System.out.println(label + ":");
        for (Method use : uses) {
            try {
                System.out.println("  " + use.getName() + " = " + use.invoke(null));
            } catch (InvocationTargetException e) {
                System.out.println("  " + use.getName() + " threw " + e.getCause().getClass().getName());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        check("object", constant("fresh", OBJECT, 1, 2L, 3f, 4d, "five", Type.getType("[I"), Type.getType("(J)V")));
        check("null", constant("nothing", "Ljava/lang/String;"));
        check("int", constant("first", "I", -7));
        check("long", constant("first", "J", Long.MIN_VALUE));
        check("int widened to double", constant("first", "D", 3));
        check("nested", constant("outer", OBJECT, constant("inner", OBJECT), constant("first", "F", 1.5f)));
        check("wrong type", constant("first", "Ljava/lang/Integer;", "text"));
        check("exception", constant("exception", OBJECT));
        check("linkage error", constant("linkage", OBJECT));
    }
}
