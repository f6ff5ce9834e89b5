// A class is loaded, and a constant resolved, on first use.
class LazyLoading {
    public static void main(String[] args) {
        System.out.println("main has begun");
        if (args.length > 0) {
            Tea.brew(); // Tea is never loaded
        }
        Coffee.brew(); // load, link, initialise
        Coffee.brew(); // nothing left to look up
    }
}

class Coffee {
    static int cups = 10;

    static void brew() {
        cups--;
    }
}

class Tea {
    static void brew() {}
}
