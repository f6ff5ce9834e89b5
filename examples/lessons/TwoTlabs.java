// Each thread allocates by moving a pointer in its own TLAB.
class TwoTlabs {
    public static void main(String[] args) throws Exception {
        Bean first = new Bean();
        Bean second = new Bean();
        Thread worker = new Thread(new Roaster(), "worker");
        worker.start();
        worker.join();
        Bean third = new Bean(); // right after `second`
    }
}

class Roaster implements Runnable {
    public void run() {
        Bean[] beans = new Bean[5];
        for (int i = 0; i < beans.length; i++) {
            beans[i] = new Bean();
        }
    }
}

class Bean {
    long weight;
    double roast;
}
