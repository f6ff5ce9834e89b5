// The access controller: domains on the stack, doPrivileged with and without a context, Subject.doAs and a policy.
//! max_jdk = 21
//! vm = ["-Djava.security.manager=allow"]
import java.io.FilePermission;
import java.security.*;
import java.util.*;
import javax.security.auth.Subject;
import javax.security.auth.x500.X500Principal;

@SuppressWarnings("removal")
public class AccessContexts {
    static final Permission SECRET = new RuntimePermission("secret");

    static String check() {
        try {
            AccessController.checkPermission(SECRET);
            return "granted";
        } catch (AccessControlException e) {
            return e.getMessage();
        }
    }

    static String privileged(AccessControlContext context, PrivilegedAction<String> action) {
        return AccessController.doPrivileged(action, context);
    }

    static String principals() {
        Subject subject = Subject.getSubject(AccessController.getContext());
        return subject == null ? "nobody" : List.copyOf(subject.getPrincipals()).toString();
    }

    static class Inspector extends SecurityManager {
        List<String> classes() { return Arrays.stream(getClassContext()).map(Class::getName).toList(); }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("default policy: " + check());
        System.out.println(new Inspector().classes());
        System.out.println(Inspector.class.getDeclaredMethod("classes").invoke(new Inspector()));

        Subject ann = new Subject(true, Set.of(new X500Principal("CN=Ann")), Set.of(), Set.of());
        System.out.println(principals() + " " + Subject.doAs(ann, (PrivilegedAction<String>) AccessContexts::principals));
        Subject.doAs(ann, (PrivilegedExceptionAction<Void>) () -> {
            System.out.println("inside doPrivileged: " + privileged(null, AccessContexts::principals));
            System.out.println("after it: " + principals());
            Thread child = new Thread(() -> System.out.println("inherited: " + principals()));
            child.start();
            child.join();
            return null;
        });

        ProtectionDomain own = AccessContexts.class.getProtectionDomain();
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) {
                return domain == own && !(permission instanceof FilePermission file && file.getName().endsWith("denied"));
            }
        });
        AccessControlContext none = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, null)});
        System.setSecurityManager(new SecurityManager());
        System.out.println("own policy: " + check());
        System.out.println("restricted: " + privileged(none, AccessContexts::check));
        System.out.println("lifted again: " + privileged(none, () -> privileged(null, AccessContexts::check)));
        System.out.println("limited: " + privileged(none, () ->
                AccessController.doPrivileged((PrivilegedAction<String>) AccessContexts::check, null, new RuntimePermission("other"))));
        try {
            AccessController.doPrivileged((PrivilegedExceptionAction<Void>) () -> { throw new java.io.IOException("checked"); });
        } catch (PrivilegedActionException e) {
            System.out.println(e.getCause() + " " + Arrays.toString(e.getCause().getStackTrace()));
        }
        try {
            new java.io.File("denied").exists();
        } catch (SecurityException e) {
            System.out.println(e.getMessage());
        }
        privileged(none, () -> {
            try {
                System.exit(3);
            } catch (SecurityException e) {
                System.out.println(e.getMessage());
            }
            return null;
        });
    }
}
