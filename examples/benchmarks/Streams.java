// args: 150
// interpreter args: 4

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reports over a list of orders, written as stream pipelines with lambdas and collectors. */
public class Streams {
    enum Region { NORTH, EAST, SOUTH, WEST }

    record Line(int product, int quantity, long price) {
        long total() {
            return quantity * price;
        }
    }

    record Order(int customer, Region region, List<Line> lines) {
        long total() {
            return lines.stream().mapToLong(Line::total).sum();
        }
    }

    static Order randomOrder(Random random) {
        List<Line> lines = Stream
                .generate(() -> new Line(random.nextInt(500), 1 + random.nextInt(9), random.nextInt(10_000)))
                .limit(1 + random.nextInt(5))
                .toList();
        return new Order(random.nextInt(2_000), Region.values()[random.nextInt(4)], lines);
    }

    static long report(List<Order> orders, int round) {
        Map<Region, Long> revenue = orders.stream()
                .filter(order -> order.customer() % 7 != round % 7)
                .collect(Collectors.groupingBy(Order::region, TreeMap::new, Collectors.summingLong(Order::total)));
        long products = orders.stream()
                .flatMap(order -> order.lines().stream())
                .filter(line -> line.quantity() > 7 && line.price() < 1_000 + round)
                .map(Line::product)
                .distinct()
                .count();
        String loyal = orders.stream()
                .filter(order -> order.lines().stream().anyMatch(line -> line.product() == round % 500))
                .map(order -> Integer.toString(order.customer()))
                .sorted()
                .collect(Collectors.joining(","));
        long squares = IntStream.range(0, 20_000).filter(i -> (i + round) % 3 == 0).mapToLong(i -> (long) i * i).sum();
        return revenue.values().stream().reduce(products + squares + loyal.hashCode(), (a, b) -> a * 31 + b);
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        Random random = new Random(6);
        List<Order> orders = Stream.generate(() -> randomOrder(random)).limit(10_000).toList();
        long checksum = IntStream.range(0, rounds)
                .mapToLong(round -> report(orders, round))
                .reduce(0, (a, b) -> a * 31 + b);
        System.out.println("checksum " + checksum);
    }
}
