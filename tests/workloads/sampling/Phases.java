import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * A quiet JVM that goes wrong when it is told to. Runs on Java 8 and later.
 *
 * Each argument, and each line of input, starts one fault: spike (five seconds of computing), hot
 * (the same without an end), threads (25 more a second), heap, or convoy. "DONE" ends a spike.
 */
public class Phases {
    static final long MS = 1_000_000;
    static final List<byte[]> KEPT = new ArrayList<>();
    static volatile long sink;

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void routine() {
        while (true) {
            LockSupport.parkNanos(50 * MS);
        }
    }

    static void recalculate(long nanos) {
        for (long began = System.nanoTime(); System.nanoTime() - began < nanos; ) {
            for (int i = 0; i < 200_000; i++) {
                sink = sink * 31 + i;
            }
        }
        System.out.println("DONE");
    }

    static void multiply() {
        for (int i = 0; i < 500; i++) {
            start("helper-" + i, () -> LockSupport.parkNanos(600_000 * MS));
            LockSupport.parkNanos(40 * MS);
        }
    }

    static void hoard() {
        while (KEPT.size() < Runtime.getRuntime().maxMemory() * 0.7 / 10_000) {
            KEPT.add(new byte[10_000]);
        }
        System.gc();
    }

    static synchronized void queue() {
        LockSupport.parkNanos(600_000 * MS);
    }

    static void begin(String fault) {
        switch (fault) {
            case "spike": start("batch", () -> recalculate(5_000 * MS)); break;
            case "hot": start("batch", () -> recalculate(Long.MAX_VALUE)); break;
            case "threads": start("spawner", Phases::multiply); break;
            case "heap": hoard(); break;
            case "convoy": for (int i = 0; i < 9; i++) start("clerk-" + i, Phases::queue); break;
            default: throw new IllegalArgumentException(fault);
        }
    }

    public static void main(String[] args) throws Exception {
        start("routine", Phases::routine);
        for (String fault : args) {
            begin(fault);
        }
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            begin(line);
        }
        Thread.sleep(600_000);
    }
}
