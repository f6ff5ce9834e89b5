package old;

import java.lang.annotation.*;
import java.util.*;

/** It names its own classes and members in each way that a class file can. */
@Shop.Label(text = "price", size = Shop.Size.SMALL, of = Shop[].class)
public class Shop<T extends Shop.Item> {
    enum Size { SMALL }

    @Retention(RetentionPolicy.RUNTIME)
    @interface Label {
        String text();
        Size size();
        Class<?> of();
    }

    interface Priced {
        int price();
    }

    static class Item implements Priced {
        int stock = 2;

        public int price() { return 3; }
    }

    static class Cup extends Item {
        public int price() { return super.price() + stock; }
    }

    record Order(List<Item> items) {}

    class Shelf<U> {}

    Shop<Cup>.Shelf<Item[]> shelf;

    static String greet(String name) {
        try {
            return "hello " + name.toUpperCase(Locale.ROOT) + 1_000_000_000_000L;
        } catch (NullPointerException e) {
            return "nobody";
        }
    }

    public static void main(String[] args) throws Exception {
        Priced free = () -> 0;
        class Local {}
        System.out.println(free.price() + " " + new Cup().price() + " " + new Cup().stock + " price");
        Label label = Shop.class.getAnnotation(Label.class);
        System.out.println(label.text() + " " + label.size() + " " + label.of().getTypeName());
        System.out.println(Shop.class.getDeclaredField("shelf").getGenericType());
        System.out.println(Order.class.getRecordComponents()[0].getGenericType());
        System.out.println(Local.class.getEnclosingMethod().getDeclaringClass().getName() + " " + Cup.class.getSimpleName());
        System.out.println(Priced.class.getMethods()[0].getName() + " " + Class.forName("old.Shop$Size").isEnum());
    }
}
