// Code that is compiled while its class is being initialised still makes other threads wait for the class.
//! vm = ["-Xbatch"]
public class HotInitializer {
    static class Reader implements Runnable {
        static int read() {
            return Table.total;
        }

        @Override
        public void run() {
            System.out.println("the other thread saw " + read());
        }
    }

    static class Table {
        static final Thread OTHER = new Thread(new Reader());
        static int total;

        static {
            for (int i = 0; i < 200_000; i++) {
                total = Reader.read() + (i & 3);
                if (i == 100_000) OTHER.start();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Table.OTHER.join();
    }
}
