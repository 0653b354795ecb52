import java.util.ArrayList;
import java.util.List;

/**
 * {@code java -Xmx256m NearOom SECONDS [PERCENT=97] [KB-A-SECOND=100]}: a linked list of sessions
 * has filled that share of the heap, and still grows. Four threads make garbage. The program
 * catches every OutOfMemoryError.
 */
public class NearOom {
    static final int SESSION_BYTES = 280; // with compressed references

    static final class Session {
        final long[] data = new long[30];
        Session next;
    }

    static Session sessions;
    static volatile Object sink;
    static volatile long errors;

    static void rememberSessions(long count) {
        for (; count > 0; count--) {
            Session session = new Session();
            session.next = sessions;
            sessions = session;
        }
    }

    static void handleRequest() {
        List<String> rows = new ArrayList<>();
        for (int i = 0; i < 200; i++) rows.add("row" + i);
        sink = rows;
    }

    static void serve() {
        for (;;) {
            try {
                for (int i = 0; i < 20; i++) handleRequest();
                Thread.sleep(2);
            } catch (Throwable e) {
                errors++;
            }
        }
    }

    public static void main(String[] args) {
        Runtime runtime = Runtime.getRuntime();
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        double percent = args.length > 1 ? Double.parseDouble(args[1]) : 97;
        int kilobytes = args.length > 2 ? Integer.parseInt(args[2]) : 100;
        handleRequest();
        Thread[] servers = new Thread[4];
        for (int i = 0; i < servers.length; i++) {
            servers[i] = new Thread(NearOom::serve, "http-nio-8080-exec-" + i);
            servers[i].setDaemon(true);
        }
        rememberSessions((long) (runtime.maxMemory() * percent / 100 / SESSION_BYTES));
        System.out.println("READY");
        for (Thread server : servers) server.start();
        while (System.nanoTime() < end) {
            try {
                rememberSessions(kilobytes * 1024 / SESSION_BYTES / 10);
                Thread.sleep(100);
            } catch (Throwable e) {
                errors++;
            }
        }
        runtime.halt(0);
    }
}
