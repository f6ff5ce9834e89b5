// The table is in data cells: three words (key, target, count) for the default, and then for each case.
class Switches {
    static int dense(int key) {
        switch (key) {
            case 1: return 10;
            case 2: return 20;
            case 3: return 30;
            default: return key;
        }
    }

    static int sparse(int key) {
        switch (key) {
            case -100: return 10;
            case 100: return 20;
            default: return key;
        }
    }
}
