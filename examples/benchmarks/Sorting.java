// args: 25
// interpreter args: 1

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/** Sorts objects with natural, hand-written and composed comparators. */
public class Sorting {
    record Employee(int id, String name, int department, double salary) implements Comparable<Employee> {
        @Override
        public int compareTo(Employee other) {
            return Integer.compare(id, other.id);
        }
    }

    static final List<Comparator<Employee>> ORDERS = List.of(
            Comparator.naturalOrder(),
            (a, b) -> Double.compare(b.salary(), a.salary()),
            Comparator.comparing(Employee::name),
            Comparator.comparingInt(Employee::department)
                    .thenComparing(Comparator.comparingDouble(Employee::salary).reversed())
                    .thenComparing(Employee::name));

    static String randomName(Random random) {
        char[] letters = new char[4 + random.nextInt(6)];
        for (int i = 0; i < letters.length; i++) {
            letters[i] = (char) ('a' + random.nextInt(8));
        }
        return new String(letters);
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        Random random = new Random(7);
        List<Employee> staff = new ArrayList<>();
        for (int id = 0; id < 20_000; id++) {
            staff.add(new Employee(id, randomName(random), random.nextInt(40), random.nextInt(2_000) * 50.0));
        }
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            Collections.shuffle(staff, random);
            for (Comparator<Employee> order : ORDERS) {
                staff.sort(order);
                for (Employee employee : staff) {
                    checksum = checksum * 31 + employee.id();
                }
            }
        }
        System.out.println("checksum " + checksum);
    }
}
