// The object's class, not the variable's type, chooses the method.
class Dispatch {
    public static void main(String[] args) {
        Drink drink = new Drink();
        int plain = drink.milk();
        drink = new Latte();
        int milky = drink.milk();
        Priced item = drink;
        int price = item.price();
    }
}

interface Priced {
    int price();
}

class Drink implements Priced {
    boolean isHot = true;

    int milk() { return 0; }

    public int price() { return 3; }
}

class Latte extends Drink {
    long foam = 2;

    @Override
    int milk() { return 200; }
}
