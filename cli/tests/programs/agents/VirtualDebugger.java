// A debugger's session with virtual threads, which park, change carriers and are far more than the system has threads for.
//! javac = ["-g"]
//! jdk = 21
import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

class Cafe {
    static final Semaphore OPENED = new Semaphore(0);
    static final Object TILL = new Object();
    static Thread guest;
    static Thread cashier;
    static volatile boolean isServed;
    static volatile boolean isPaid;

    static void ready() {}

    static void queue(int place, boolean waits) {
        if (waits) OPENED.acquireUninterruptibly();
    }

    static int descend(int depth, String name, boolean waits) {
        long weight = depth * 10L;
        if (depth == 0) {
            queue(depth, waits);
            return 0;
        }
        int below = descend(depth - 1, name, waits);
        return below + (int) weight;
    }

    static void visit() {
        // Its frames are compiled by the time that it waits.
        for (int i = 0; i < 20_000; i++) descend(12, "early", false);
        int total = descend(12, "Ada", true);
        System.out.println("total " + total);
        isServed = true;
        pause();
        System.out.println(twice(4));
    }

    static void pause() {
        int before = 1;
        LockSupport.parkNanos(20_000_000);
        int after = before + 1;
        System.out.println("after " + after);
    }

    static int twice(int number) {
        System.out.println("doubling " + number);
        return 2 * number;
    }

    static void count() {
        synchronized (TILL) {
            try {
                while (!isPaid) TILL.wait();
            } catch (InterruptedException e) {
                System.out.println("the cashier is interrupted");
            }
        }
    }

    static void settle(Thread thread) throws Exception {
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(5);
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch closed = new CountDownLatch(1);
        List<Thread> crowd = new ArrayList<>();
        for (int i = 0; i < Integer.getInteger("crowd"); i++) {
            crowd.add(Thread.startVirtualThread(() -> {
                try {
                    closed.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        }
        guest = Thread.ofVirtual().name("guest").start(Cafe::visit);
        while (!OPENED.hasQueuedThreads()) Thread.sleep(5);
        settle(guest);
        cashier = Thread.ofVirtual().name("cashier").start(Cafe::count);
        settle(cashier);
        ready();
        OPENED.release();
        Thread.sleep(300);
        System.out.println("served while suspended: " + isServed);
        ready();
        guest.join();
        ready();
        cashier.join();
        closed.countDown();
        for (Thread thread : crowd) thread.join();
        ready();
        Thread.ofVirtual().name("last").start(() -> {}).join();
    }
}

public class VirtualDebugger {
    static VirtualMachine vm;
    static EventRequestManager requests;
    static ReferenceType cafe;

    /** Lets the program run to the first event of `request`. */
    static Event runTo(EventRequest request) throws Exception {
        request.addCountFilter(1);
        request.enable();
        vm.resume();
        while (true) {
            for (Event event : vm.eventQueue().remove()) {
                if (event instanceof VMDisconnectEvent) throw new AssertionError("it has ended before " + request);
                if (event.request() != request) continue;
                requests.deleteEventRequest(request);
                if (event instanceof LocatableEvent at) System.out.println(at.thread().name() + " stops at " + at.location());
                return event;
            }
        }
    }

    static void runTo(String method, int line) throws Exception {
        runTo(requests.createBreakpointRequest(cafe.methodsByName(method).get(0).allLineLocations().get(line)));
    }

    static void step(ThreadReference thread, int depth) throws Exception {
        runTo(requests.createStepRequest(thread, StepRequest.STEP_LINE, depth));
    }

    static void show(ThreadReference thread) throws Exception {
        System.out.println(thread.name() + " in " + thread.threadGroup().name() + ": status " + thread.status() + ", suspended "
            + thread.isSuspended() + ", holding " + thread.ownedMonitors().size());
        if (thread.frames().size() != thread.frameCount()) throw new AssertionError("the count of frames");
        for (StackFrame frame : thread.frames()) {
            String type = frame.location().declaringType().name();
            if (type.contains("ForkJoin")) throw new AssertionError("a frame of the carrier's");
            if (!type.equals("Cafe")) continue;
            StringBuilder line = new StringBuilder("  " + frame.location());
            for (LocalVariable variable : frame.visibleVariables()) line.append(" " + variable.name() + "=" + frame.getValue(variable));
            System.out.println(line);
        }
    }

    static Process start() throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
            .filter(it -> it.transport().name().equals("dt_socket")).findFirst().orElseThrow();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        String address = connector.startListening(settings);
        List<String> command = new ArrayList<>(List.of(Files.readSymbolicLink(Path.of("/proc/self/exe")).toString()));
        command.addAll(java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.add("-Dcrowd=" + (command.contains("-XX:+VerifyHeap") ? 20 : 30_000));
        command.add("-agentlib:jdwp=transport=dt_socket,address=127.0.0.1" + address.substring(address.lastIndexOf(':')));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "Cafe"));
        Process program = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        vm = connector.accept(settings);
        requests = vm.eventRequestManager();
        vm.eventQueue().remove();
        return program;
    }

    public static void main(String[] args) throws Exception {
        Process program = start();
        ClassPrepareRequest prepared = requests.createClassPrepareRequest();
        prepared.addClassFilter("Cafe");
        cafe = ((ClassPrepareEvent) runTo(prepared)).referenceType();

        runTo("ready", 0);
        var guest = (ThreadReference) cafe.getValue(cafe.fieldByName("guest"));
        var cashier = (ThreadReference) cafe.getValue(cafe.fieldByName("cashier"));
        show(guest);
        show(cashier);
        for (ThreadReference thread : vm.allThreads()) {
            if (thread.frames().stream().anyMatch(frame -> frame.location().method().name().equals("descend")))
                throw new AssertionError(thread + " has the frames of another");
        }

        // It is woken, and stays where it is.
        guest.suspend();
        runTo("ready", 0);
        System.out.println(guest.frames().stream().filter(frame -> frame.location().declaringType().equals(cafe)).count() + " frames");
        guest.resume();

        // The breakpoint is in frames that are frozen.
        runTo("descend", 5);
        step(guest, StepRequest.STEP_OUT);
        guest.frame(0).setValue(guest.frame(0).visibleVariableByName("weight"), vm.mirrorOf(1000L));
        for (int i = 0; i < 4; i++) step(guest, StepRequest.STEP_OUT);
        show(guest);

        runTo("pause", 0);
        for (int i = 0; i < 3; i++) step(guest, StepRequest.STEP_OVER);
        show(guest);

        runTo("twice", 1);
        guest.popFrames(guest.frame(0));
        runTo("twice", 1);
        guest.forceEarlyReturn(vm.mirrorOf(-1));

        runTo("ready", 0);
        cashier.interrupt();
        runTo("ready", 0);
        System.out.println("the guest's status is " + guest.status());
        ThreadDeathRequest death = requests.createThreadDeathRequest();
        death.addThreadFilter(runToStartOf("last"));
        System.out.println(((ThreadDeathEvent) runTo(death)).thread().isVirtual());
        vm.dispose();
        System.out.print(new String(program.getInputStream().readAllBytes()));
        System.out.println("status " + program.waitFor());
    }

    static ThreadReference runToStartOf(String name) throws Exception {
        while (true) {
            ThreadReference thread = ((ThreadStartEvent) runTo(requests.createThreadStartRequest())).thread();
            if (thread.name().equals(name)) return thread;
        }
    }
}
