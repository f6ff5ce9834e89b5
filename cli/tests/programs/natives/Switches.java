// Assertion switches and properties from the command line.
//! vm = ["-ea", "-da:Switches$Off", "-ea:java.util...", "-Dplain=first", "-Dplain=l\u00e4st", "-Dempty"]
//! args = ["a b", "", "\u20ac"]
import java.net.URL;
import java.net.URLClassLoader;

public class Switches {
    static class Off {}

    static class Other {}

    public static void main(String[] args) throws Exception {
        for (Class<?> type : new Class<?>[] {Switches.class, Off.class, String.class, java.util.zip.CRC32.class}) {
            System.out.println(type.getName() + " " + type.desiredAssertionStatus());
        }
        // Once a loader has a switch of its own, it works from a copy of the VM's.
        URL here = Switches.class.getProtectionDomain().getCodeSource().getLocation();
        ClassLoader loader = new URLClassLoader(new URL[] {here}, null);
        loader.setClassAssertionStatus("Switches$Other", false);
        for (String name : new String[] {"Switches", "Switches$Off", "Switches$Other"}) {
            System.out.println(name + " " + loader.loadClass(name).desiredAssertionStatus());
        }
        System.out.println(System.getProperty("plain") + " [" + System.getProperty("empty") + "]");
        System.out.println(System.getProperty("sun.java.command") + " " + System.getProperty("java.vm.specification.version"));
    }
}
