// The collector frees what is unreachable, not what is useless.
import java.util.ArrayList;
import java.util.List;

class Leak {
    static final List<byte[]> RECEIPTS = new ArrayList<>();

    public static void main(String[] args) {
        for (int day = 0; day < 4; day++) {
            for (int customer = 0; customer < 2; customer++) {
                serve();
            }
            System.gc();
        }
    }

    static void serve() {
        byte[] order = new byte[500_000];
        RECEIPTS.add(new byte[500_000]);
    }
}
