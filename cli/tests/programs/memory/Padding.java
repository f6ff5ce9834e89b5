// Fields that are marked @Contended lie apart from their neighbours, unless they are of one group.
//! vm = ["-XX:-RestrictContended", "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"]
//! javac = ["--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED",
//!     "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"]
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.Contended;

public class Padding {
    static class Ring {
        @Contended long head;
        @Contended long tail;
        @Contended("pair") Object first;
        int plain;
        @Contended("pair") Object second;
        byte small;
    }

    @Contended
    static class Cell {
        long value;
        int other;
    }

    static class Later extends Cell {
        long added;
    }

    static long offset(Class<?> type, String name) {
        return Unsafe.getUnsafe().objectFieldOffset(type, name);
    }

    public static void main(String[] args) throws Exception {
        String[] names = {"head", "tail", "first", "second", "plain", "small"};
        for (int i = 0; i < names.length; i++) {
            for (int j = 0; j < i; j++) {
                boolean isApart = Math.abs(offset(Ring.class, names[i]) - offset(Ring.class, names[j])) > 128;
                System.out.println(names[j] + (isApart ? " is apart from " : " is near ") + names[i]);
            }
        }
        System.out.println("before a class's fields: " + (offset(Cell.class, "value") > 128));
        System.out.println("after them: " + (offset(Later.class, "added") - offset(Cell.class, "value") > 128));
        Class<?> counter = Class.forName("java.util.concurrent.atomic.Striped64$Cell");
        System.out.println("in the JDK: " + (offset(counter, "value") > 128));

        Ring ring = new Ring();
        ring.second = new int[] {7};
        System.gc();
        System.out.println("a padded reference is traced: " + ((int[]) ring.second)[0]);
    }
}
