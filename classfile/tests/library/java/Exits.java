import java.lang.annotation.*;
import java.util.*;

/** Methods that an instrumenter easily gets wrong. */
public class Exits extends ArrayList<Object> {
    @Target(ElementType.TYPE_USE)
    @Retention(RetentionPolicy.RUNTIME)
    @interface Marked {}

    Exits(String size) {
        super(size.isEmpty() ? new StringBuilder("1").length() : Integer.parseInt(size));
        add(size.charAt(0));
    }

    static int loopsToItsStart(int count) {
        while (count > 0) count--;
        return count;
    }

    static String beginsWithTry(String number) {
        try {
            return "number " + Integer.parseInt(number);
        } catch (NumberFormatException e) {
            return "caught";
        }
    }

    static int joins(boolean isList) {
        Collection<String> all = isList ? new ArrayList<>() : new TreeSet<>();
        Number last = Integer.valueOf(1);
        for (int i = 0; i < 2; i++) last = Long.valueOf(last.intValue() + all.size());
        return last.intValue();
    }

    static Object annotated(Object value) {
        try {
            @Marked String text = (@Marked String) value;
            return text instanceof @Marked String ? new @Marked StringBuilder(text) : Collections.<@Marked String>emptyList();
        } catch (@Marked ClassCastException e) {
            return null;
        }
    }

    public static void main(String[] args) {
        System.out.print(loopsToItsStart(3) + " " + beginsWithTry("x") + " " + joins(true) + " ");
        for (String size : new String[] {"2", "x", ""}) {
            try {
                new Exits(size);
            } catch (RuntimeException e) {
                System.out.print(e.getClass().getSimpleName() + " ");
            }
        }
    }
}
