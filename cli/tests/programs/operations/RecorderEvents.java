// Flight Recorder's events can be defined, asked about and committed while nothing records.
import java.util.List;
import jdk.jfr.*;

public class RecorderEvents {
    @Name("shop.Sale") @Label("A sale") @Category("Shop")
    static class Sale extends Event {
        @Label("Price") int cents;
        String item;
    }

    @Registered(false)
    static class Refund extends Sale {}

    static void describe(Class<? extends Event> event) {
        try {
            EventType type = EventType.getEventType(event);
            System.out.println(type.getName() + " " + type.getLabel() + " " + type.getCategoryNames() + " " + type.isEnabled());
            for (ValueDescriptor field : type.getFields()) System.out.println("  " + field.getTypeName() + " " + field.getName());
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }
    }

    public static void main(String[] args) {
        Sale sale = new Sale();
        sale.begin();
        System.out.println(sale.isEnabled() + " " + sale.shouldCommit());
        sale.commit();
        describe(Sale.class);
        describe(Refund.class);
        FlightRecorder.register(Refund.class);
        describe(Refund.class);
        FlightRecorder.unregister(Sale.class);
        describe(Sale.class);

        EventFactory factory = EventFactory.create(List.of(new AnnotationElement(Name.class, "shop.Made")), List.of(new ValueDescriptor(int.class, "count")));
        Event made = factory.newEvent();
        made.set(0, 1);
        made.commit();
        System.out.println(factory.getEventType().getName());

        if (System.getProperty("java.vm.name").startsWith("Cortado")) {
            try {
                new Recording().start();
                throw new AssertionError();
            } catch (IllegalStateException e) {
                if (!e.getMessage().contains("no Flight Recorder")) throw e;
            }
        }
    }
}
