import java.util.*;
import java.util.concurrent.atomic.AtomicReference;

class Containers {
    static class Item {}

    public static void main(String[] args) {
        List<Object> list = new ArrayList<>();
        list.add("one");
        list.add(2);
        Map<String, Object> map = new TreeMap<>();
        map.put("key", list);
        StringBuilder builder = new StringBuilder("a");
        builder.append('b');
        char[] letters = {'b', 'a'};
        Arrays.sort(letters);
        AtomicReference<Item> box = new AtomicReference<>(new Item());
        list.add(new Item());
        list.remove(2);
        System.exit(3);
    }
}
