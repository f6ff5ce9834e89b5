// A debugger's session, through the JDK's own JDI and libjdwp. The program under it runs on this executable, with its options.
//! javac = ["-g"]
import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

class Shop {
    static final List<Shop> OPEN = new ArrayList<>();
    int sales;

    static void ready() {}

    static int price(int item) {
        int cents = item * 3;
        return cents + 1;
    }

    static long total(int items, String name) {
        long sum = 0;
        double share = 0.5;
        for (int item = 0; item < items; item++) {
            if (item == items - 2) ready();
            sum += price(item % 10);
        }
        System.out.println(name + " " + share);
        return sum;
    }

    synchronized void sell() {
        sales += 2;
    }

    static String greet(String name) {
        return "hello " + name;
    }

    static int refuse() {
        throw new IllegalStateException("closed");
    }

    public static void main(String[] args) {
        System.out.println(total(2_000_000, "hot"));
        for (int i = 0; i < 3; i++) OPEN.add(new Shop());
        OPEN.get(0).sell();
        try {
            refuse();
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }
        System.out.println(greet("Ada"));
        System.out.println(price(7));
    }
}

public class Debugger {
    static VirtualMachine vm;
    static EventRequestManager requests;
    static ReferenceType shop;
    static ThreadReference main;

    /** Lets the program run to the first event of `request`. */
    static Event runTo(EventRequest request) throws Exception {
        request.addCountFilter(1);
        request.enable();
        vm.resume();
        while (true) {
            EventSet events = vm.eventQueue().remove();
            for (Event event : events) {
                if (event instanceof VMDisconnectEvent) throw new AssertionError("it has ended before " + request);
                if (event.request() != request) continue;
                requests.deleteEventRequest(request);
                if (event instanceof LocatableEvent at) System.out.println("stopped in " + at.location().method().name() + " at " + at.location());
                return event;
            }
        }
    }

    static void runTo(String method) throws Exception {
        runTo(requests.createBreakpointRequest(shop.methodsByName(method).get(0).location()));
    }

    static void step(int depth) throws Exception {
        runTo(requests.createStepRequest(main, StepRequest.STEP_LINE, depth));
    }

    static void showFrames() throws Exception {
        for (StackFrame frame : main.frames()) {
            StringBuilder line = new StringBuilder("  " + frame.location());
            for (LocalVariable variable : frame.visibleVariables())
                if (!(frame.getValue(variable) instanceof ArrayReference)) line.append(" " + variable.name() + "=" + frame.getValue(variable));
            System.out.println(line);
        }
    }

    static void set(int depth, String name, Value value) throws Exception {
        main.frame(depth).setValue(main.frame(depth).visibleVariableByName(name), value);
    }

    static Process start() throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
            .filter(it -> it.transport().name().equals("dt_socket")).findFirst().orElseThrow();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        String address = connector.startListening(settings);
        List<String> command = new ArrayList<>(List.of(Files.readSymbolicLink(Path.of("/proc/self/exe")).toString()));
        command.addAll(java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.add("-agentlib:jdwp=transport=dt_socket,address=127.0.0.1" + address.substring(address.lastIndexOf(':')));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "Shop"));
        Process program = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        vm = connector.accept(settings);
        requests = vm.eventRequestManager();
        main = ((VMStartEvent) vm.eventQueue().remove().iterator().next()).thread();
        return program;
    }

    public static void main(String[] args) throws Exception {
        Process program = start();
        ClassPrepareRequest prepared = requests.createClassPrepareRequest();
        prepared.addClassFilter("Shop");
        shop = ((ClassPrepareEvent) runTo(prepared)).referenceType();

        // Its caller has long been compiled by then.
        runTo("ready");
        showFrames();
        set(1, "sum", vm.mirrorOf(100L));
        set(1, "name", vm.mirrorOf("changed"));
        set(1, "share", vm.mirrorOf(0.25));
        step(StepRequest.STEP_OUT);
        step(StepRequest.STEP_INTO);
        step(StepRequest.STEP_OVER);
        showFrames();

        var write = (ModificationWatchpointEvent) runTo(requests.createModificationWatchpointRequest(shop.fieldByName("sales")));
        System.out.println(write.valueCurrent() + " becomes " + write.valueToBe() + ", holding " + main.ownedMonitors().size());
        System.out.println(vm.instanceCounts(List.of(shop))[0] + " shops");
        Method price = shop.methodsByName("price").get(0);
        System.out.println(((ClassType) shop).invokeMethod(main, price, List.of(vm.mirrorOf(5)), 0));

        ExceptionRequest thrown = requests.createExceptionRequest(null, true, true);
        thrown.addClassFilter("Shop");
        System.out.println("to be caught at " + ((ExceptionEvent) runTo(thrown)).catchLocation());

        runTo("greet");
        String file = Files.readString(Path.of(System.getProperty("java.class.path"), "Shop.class"), StandardCharsets.ISO_8859_1);
        vm.redefineClasses(Map.of(shop, file.replace("hello ", "howdy ").getBytes(StandardCharsets.ISO_8859_1)));
        System.out.println("obsolete: " + main.frame(0).location().method().isObsolete());
        main.popFrames(main.frame(0));
        MethodExitRequest exit = requests.createMethodExitRequest();
        exit.addClassFilter("Shop");
        System.out.println(((MethodExitEvent) runTo(exit)).returnValue());

        runTo("price");
        main.forceEarlyReturn(vm.mirrorOf(-1));
        vm.dispose();
        System.out.print(new String(program.getInputStream().readAllBytes()));
        System.out.println("status " + program.waitFor());
    }
}
