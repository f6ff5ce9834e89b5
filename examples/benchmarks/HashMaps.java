// args: 40
// interpreter args: 2

import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Fills, probes, iterates and empties HashMaps with boxed keys and with String keys. */
public class HashMaps {
    static final int OPERATIONS = 100_000;

    static long boxedKeys(Random random) {
        Map<Integer, Long> balances = new HashMap<>();
        long checksum = 0;
        for (int i = 0; i < OPERATIONS; i++) {
            int account = random.nextInt(30_000) * 7919;
            Long balance = balances.get(account);
            if (balance == null) {
                balances.put(account, (long) i);
            } else if (balance % 5 == 0) {
                checksum += balances.remove(account);
            } else {
                balances.put(account, balance + i);
            }
        }
        for (Map.Entry<Integer, Long> entry : balances.entrySet()) {
            checksum += entry.getKey() ^ entry.getValue();
        }
        return checksum;
    }

    static long stringKeys(Random random, String[] words) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < OPERATIONS; i++) {
            counts.merge(words[random.nextInt(1 + random.nextInt(words.length))], 1, Integer::sum);
        }
        long checksum = counts.size();
        for (int i = 0; i < words.length; i++) {
            // An equal but fresh string, as a parser would produce: it must be hashed and compared.
            checksum += (long) i * counts.getOrDefault(word(i), -1);
        }
        return checksum;
    }

    static String word(int index) {
        return "word-" + Integer.toString(index * 40_503, 36);
    }

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        Random random = new Random(4);
        String[] words = new String[20_000];
        for (int i = 0; i < words.length; i++) {
            words[i] = word(i);
        }
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            checksum = checksum * 31 + boxedKeys(random) + stringKeys(random, words);
        }
        System.out.println("checksum " + checksum);
    }
}
