//! vm = ["--interleave=2"]
// `cups++` is a read and then a write, and another thread can come between them.
class LostUpdate implements Runnable {
    static int cups;
    static int safeCups;

    public static void main(String[] args) throws Exception {
        Thread ann = new Thread(new LostUpdate(), "Ann");
        Thread bo = new Thread(new LostUpdate(), "Bo");
        ann.start();
        bo.start();
        ann.join();
        bo.join();
        System.out.println(safeCups);
    }

    public void run() {
        for (int i = 0; i < 4; i++) {
            cups++;
            synchronized (LostUpdate.class) {
                safeCups++;
            }
        }
    }
}
