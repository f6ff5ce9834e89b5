// args: 100 20
// interpreter args: 10 1

import java.util.SplittableRandom;

/**
 * Holds so many megabytes of rows, and then serves so many million requests. The latest 10,000 stay alive, and one in four
 * replaces a row at random. With {@code -verbose:gc}, the pauses between "serving" and "served" show whether they depend
 * on the size of the heap. The last is that of {@code System.gc()}.
 */
public class Pauses {
    /** A row with its text, and its slot in a page. */
    static final int ROW_BYTES = 125;

    record Row(long key, byte[] text) {
        Row(long key) {
            this(key, new byte[80]);
        }
    }

    record Request(int number, byte[] body) {}

    static long serve(Row[][] pages, int requests) {
        Request[] latest = new Request[10_000];
        SplittableRandom random = new SplittableRandom(1);
        long sum = 0;
        for (int number = 0; number < requests; number++) {
            int place = number % latest.length;
            sum += latest[place] == null ? 0 : latest[place].number + latest[place].body.length;
            latest[place] = new Request(number, new byte[64 + number % 64]);
            if (number % 4 == 0) {
                Row[] page = pages[random.nextInt(pages.length)];
                page[random.nextInt(page.length)] = new Row(number);
            }
        }
        return sum;
    }

    public static void main(String[] args) {
        Row[][] pages = new Row[Integer.parseInt(args[0])][1_000_000 / ROW_BYTES];
        for (Row[] page : pages) {
            for (int i = 0; i < page.length; i++) page[i] = new Row(i);
        }

        System.out.println("serving");
        long sum = serve(pages, Integer.parseInt(args[1]) * 1_000_000);
        System.out.println("served " + sum);

        System.gc();
        for (Row[] page : pages) {
            for (Row row : page) sum += row.key + row.text.length;
        }
        System.out.println(sum);
    }
}
