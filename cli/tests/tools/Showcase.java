package sample;

import java.io.*;
import java.lang.annotation.*;
import java.util.*;
import java.util.function.*;

/** Uses every attribute and operand that javac can write, and text that needs care to print. */
@Everything(nested = @Hidden, strings = {"a\"b", "\u001b[2J"}, type = int[].class)
public class Showcase<@Use T extends @Use Object & Comparable<? super T>>
        extends @Use ArrayList<T> implements @Use Cloneable, Serializable {
    sealed interface Shape permits Pair, Unit { default void draw() {} private void hide() {} static void make() {} }
    record Pair<A>(@Hidden @Use A first, long @HiddenUse(1) [] second) implements Shape {}
    enum Unit implements Shape { ONE }
    protected class Größe { class Inner<X> {} }

    public static final String TEXT = "tab\t'quote' \\ \0 \u007f \u0085 é \ud83d\ude00 \udc00 \ud800";
    protected static final char QUOTE = '\'', OTHER = '"';
    static final boolean YES = true;
    private static final double NOT_A_NUMBER = Double.NaN, TINY = Double.MIN_VALUE;
    @Deprecated transient volatile Map<? extends @Use Number, @HiddenUse(2) ?>[] @Use [] maps;
    Showcase<T>.@Use Größe.@Use Inner<String> inner;
    int 𝒳, €uro, e\u0301;

    strictfp synchronized <@Use E extends @Use Exception> void generic(
            @Use Showcase<T> this, @Hidden final @Use int[] first, @Deprecated String... rest) throws @Use E, IOException {
        @Use Object 𝒴 = new @Use ArrayList<@Use String>();
        try (@Use Reader reader = new <@Use String>StringReader((@Use String) 𝒴)) {
            𝒳 = 𝒴 instanceof @Use String ? new int[2][3].length : new byte[300].length;
        } catch (@Use IllegalStateException error) {
            Supplier<List<String>> make = @Use ArrayList<String>::<@Use String>new;
            Function<String, List<String>> one = @Use List::<@Use String>of;
            Collections.<@Use String>emptyList().forEach(item -> System.out.println(item + rest));
        }
    }

    native @Use long[] outside();

    static int branches(int key, long wide, double real) {
        key += 1000;
        switch (key) { case -1: key++; case 0: key--; case 1: break; default: return -200; }
        switch (key) { case Integer.MIN_VALUE: return 1; case 70000: return new Object() { int x; }.x; }
        return new StringBuilder(wide > real ? "a" : null).length();
    }
}

@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE_USE, ElementType.TYPE_PARAMETER})
@interface Use {}

@Target(ElementType.TYPE_USE)
@interface HiddenUse { int value(); }

@interface Hidden {}

@Retention(RetentionPolicy.RUNTIME)
@interface Everything {
    byte b() default -1;
    char c() default '\n';
    char surrogate() default '\ud800';
    short s() default 2;
    long j() default Long.MIN_VALUE;
    float f() default 1.0e10f;
    double d() default 2e23;
    boolean z() default true;
    Thread.State state() default Thread.State.NEW;
    Class<?> type() default void.class;
    Hidden nested();
    Deprecated[] more() default {@Deprecated(since = "1"), @Deprecated};
    String[] strings() default {};
}
