// </script><img src=x onerror=alert(1)><!-- {{recording}}
class Hostile {
    static String markup = "</script><img src=x onerror=alert(1)>";

    public static void main(String[] args) {
        Thread.currentThread().setName("<b>main</b>");
        String placeholders = "{0} $& {{script}}";
        String lookalike = "\"event\":\"step\",\"thread\":9,\"line\":1";
        String invisible = "\u202e\u001b[31m\0\n\ud800";
        String wide = "长".repeat(5000);
        System.out.println(markup + invisible);
        throw new IllegalStateException(markup);
    }
}
