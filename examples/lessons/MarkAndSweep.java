// Two objects that point at each other are garbage all the same.
class MarkAndSweep {
    public static void main(String[] args) {
        Node kept = new Node();
        Node a = new Node();
        Node b = new Node();
        a.next = b;
        b.next = a;
        a = null;
        b = null; // no root leads to the cycle now
        System.gc();
        kept.next = kept;
    }
}

class Node {
    Node next;
}
