//! vm = ["-Xmx16m"]

// The collector cannot free what is still reachable.
class FullHeap {
    public static void main(String[] args) {
        Sack sacks = null;
        try {
            while (true) {
                sacks = new Sack(sacks);
            }
        } catch (OutOfMemoryError error) {
            sacks = null;
        }
        sacks = new Sack(null); // there is room again
        System.out.println("recovered");
    }
}

class Sack {
    byte[] beans = new byte[4_000_000];
    Sack below;

    Sack(Sack below) {
        this.below = below;
    }
}
