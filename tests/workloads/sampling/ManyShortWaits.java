import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * Request threads that time their own waits. Arguments: MODE THREADS [DEPTH=250].
 *
 * <pre>
 *   short   each request waits 50 ms
 *   instep  each request waits until the next multiple of 50 ms, so all threads wake together
 *   slow    each request waits 300 ms
 *   sites   each request waits 30 ms, 8 ms, 2 ms and, at random, 60 ms on average
 *   hidden  each request waits 400 ms, and then twenty times for a moment
 *   stuck   each request waits for ever
 * </pre>
 *
 * The line "reset" forgets the waits so far. Any other line prints, for each method that waits,
 * "WAITS method count total-ns longest-ns", and then "DONE" and that line.
 */
public class ManyShortWaits {
    static final long MILLISECOND = 1_000_000;
    static final Map<String, Site> SITES = new ConcurrentHashMap<>();

    /** Starting threads takes very long while thousands of others compete for the cores. */
    static volatile boolean hasStarted;

    static final class Site {
        final LongAdder count = new LongAdder(), total = new LongAdder();
        final LongAccumulator longest = new LongAccumulator(Math::max, 0);

        Site(String method) {
            SITES.put(method, this);
        }

        void add(long start) {
            long nanos = System.nanoTime() - start;
            count.increment();
            total.add(nanos);
            longest.accumulate(nanos);
        }
    }

    static final Site BACKEND = new Site("callBackend"), DATABASE = new Site("query"),
        CACHE = new Site("lookUp"), LOG = new Site("flush"), QUEUE = new Site("publish");

    static void callBackend(long millis) throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(millis);
        BACKEND.add(start);
    }

    static void query() {
        long start = System.nanoTime();
        LockSupport.parkNanos(30 * MILLISECOND);
        DATABASE.add(start);
    }

    static void lookUp() {
        long start = System.nanoTime();
        LockSupport.parkNanos(8 * MILLISECOND);
        CACHE.add(start);
    }

    static void flush(long nanos) {
        long start = System.nanoTime();
        LockSupport.parkNanos(nanos);
        LOG.add(start);
    }

    static void publish() {
        double factor = -Math.log(1 - ThreadLocalRandom.current().nextDouble());
        long start = System.nanoTime();
        LockSupport.parkNanos((long) (60 * MILLISECOND * factor));
        QUEUE.add(start);
    }

    static void handle(String mode) throws InterruptedException {
        if (mode.equals("sites")) {
            query();
            lookUp();
            flush(2 * MILLISECOND);
            publish();
            return;
        }
        if (mode.equals("instep")) {
            callBackend(50 - System.nanoTime() / MILLISECOND % 50);
            return;
        }
        callBackend(mode.equals("short") ? 50 : mode.equals("slow") ? 300
            : mode.equals("hidden") ? 400 : Long.MAX_VALUE);
        for (int i = 0; mode.equals("hidden") && i < 20; i++) {
            flush(10_000);
        }
    }

    static void filter(String mode, int depth) throws InterruptedException {
        if (depth == 0) {
            handle(mode);
        } else {
            filter(mode, depth - 1);
        }
    }

    static void serve(String mode, int depth) {
        try {
            while (!hasStarted) {
                Thread.sleep(500);
            }
            while (true) {
                filter(mode, depth);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] arguments) throws Exception {
        int depth = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 250;
        for (int i = 0; i < Integer.parseInt(arguments[1]); i++) {
            Thread thread = new Thread(() -> serve(arguments[0], depth), "http-nio-8080-exec-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        hasStarted = true;
        Thread.sleep(800);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            for (Map.Entry<String, Site> entry : SITES.entrySet()) {
                Site site = entry.getValue();
                if (line.equals("reset")) {
                    site.count.reset();
                    site.total.reset();
                    site.longest.reset();
                } else if (site.count.sum() > 0) {
                    System.out.println("WAITS " + entry.getKey() + " " + site.count + " "
                        + site.total + " " + site.longest);
                }
            }
            System.out.println("DONE " + line);
        }
    }
}
