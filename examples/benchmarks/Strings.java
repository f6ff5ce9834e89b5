// args: 4000
// interpreter args: 60

import java.util.Locale;
import java.util.Random;

/** Builds, splits, searches and rewrites lines of text, both Latin-1 and UTF-16. */
public class Strings {
    static final String[] CITIES = {"Lisbon", "São Paulo", "Kraków", "Łódź", "New York", "Oslo", "Cairo"};

    static String table(Random random) {
        StringBuilder text = new StringBuilder();
        for (int row = 0; row < 200; row++) {
            text.append(row).append(", ").append(CITIES[random.nextInt(CITIES.length)]);
            text.append(" ,order_line_").append(Long.toHexString(random.nextLong()));
            text.append(',').append(random.nextInt(100_000)).append('\n');
        }
        return text.toString();
    }

    static String camelCase(String name) {
        StringBuilder result = new StringBuilder(name.length());
        boolean raise = false;
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            if (c != '_') {
                result.append(raise ? Character.toUpperCase(c) : c);
            }
            raise = c == '_';
        }
        return result.toString();
    }

    static String rewrite(String line) {
        String[] fields = line.split(",");
        String city = fields[1].trim().toUpperCase(Locale.ROOT).replace(" ", "-");
        int amount = Integer.parseInt(fields[3]);
        String code = new StringBuilder(fields[0]).reverse().insert(0, '#').toString();
        return code + " " + city + ": " + camelCase(fields[2]).substring(0, 14) + "=" + amount * 3;
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        Random random = new Random(5);
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            String previous = "";
            for (String line : table(random).split("\n")) {
                String rewritten = rewrite(line);
                checksum = checksum * 31 + rewritten.hashCode() + rewritten.indexOf("Line");
                checksum += rewritten.compareTo(previous) + (rewritten.endsWith("0") ? 1 : 0);
                previous = rewritten;
            }
        }
        System.out.println("checksum " + checksum);
    }
}
