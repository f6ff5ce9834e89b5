// What metrics libraries and consoles ask of the beans.
//! vm = ["-Xmx256m", "-XX:MaxDirectMemorySize=32m", "-Xss2m", "-XX:+UseSerialGC", "-XX:MaxMetaspaceSize=24m"]
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.*;
import java.util.concurrent.*;
import javax.management.ObjectName;

public class Management {
    static volatile Object sink;

    static void threads() throws Exception {
        var bean = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        Pipe pipe = Pipe.open();
        Thread reader = new Thread(() -> {
            for (int i = 0; i < 100; i++) sink = new byte[i % 2 == 0 ? 100 : 100_000];
            for (int i = 0; i < 5000; i++) sink = new byte[1000];
            try {
                pipe.source().read(ByteBuffer.allocate(1));
            } catch (java.io.IOException e) {
                throw new AssertionError(e);
            }
        });
        int before = bean.getThreadCount();
        reader.start();
        while (!Arrays.toString(bean.getThreadInfo(reader.getId(), 1).getStackTrace()).contains("read0")) Thread.sleep(5);
        while (!bean.getThreadInfo(reader.getId()).isInNative()) Thread.sleep(5);
        System.out.println(bean.getThreadAllocatedBytes(reader.getId()) / 1_000_000 + " MB, by " + (bean.getThreadCount() - before) + " more thread");
        pipe.sink().close();
        reader.join();
        System.out.println(bean.getThreadAllocatedBytes(reader.getId()) + " " + bean.getThreadCpuTime(reader.getId()) + " " + bean.getThreadInfo(reader.getId()));
    }

    static void pools() {
        sink = new byte[2000][10_000];
        System.gc();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans())
            System.out.println(collector.getName() + " " + new TreeSet<>(List.of(collector.getMemoryPoolNames())));
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans())
            if (pool.getName().equals("Tenured Gen")) System.out.println("old: " + (pool.getCollectionUsage().getUsed() > 20_000_000));
        System.out.println(ManagementFactory.getCompilationMXBean() == null || ManagementFactory.getCompilationMXBean().getTotalCompilationTime() >= 0);
    }

    static void flags() throws Exception {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        bean.setVMOption("HeapDumpPath", "dumps");
        for (String name : List.of("MaxHeapSize", "MaxDirectMemorySize", "ThreadStackSize", "HeapDumpPath", "ObjectAlignmentInBytes"))
            System.out.println(bean.getVMOption(name));
        System.out.println(bean.getVMOption("UseCompressedOops").getValue());
        Object text = ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
            "vmFlags", new Object[] {new String[0]}, new String[] {String[].class.getName()});
        System.out.println(text.toString().contains("-XX:HeapDumpPath=dumps"));
    }

    static class Leaky extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static void leak() throws Exception {
        byte[] bytes = Management.class.getResourceAsStream("Management.class").readAllBytes();
        List<Class<?>> leaked = new ArrayList<>();
        try {
            while (leaked.size() < 40_000) leaked.add(new Leaky().define(bytes));
        } catch (OutOfMemoryError e) {
            leaked.clear();
            System.out.println(e.getMessage());
        }
    }

    public static void main(String[] args) throws Exception {
        threads();
        pools();
        flags();
        leak();
    }
}
