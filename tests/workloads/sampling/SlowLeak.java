import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps 48 MB of the 4.8 GB that it allocates, at up to 800 MB a second. Runs on Java 8 and later.
 * It prints READY, works after a line of input, and prints "FIGURE kept BYTES" and DONE.
 */
public class SlowLeak {
    static final int SIZE = 4000, ROUNDS = 12_000;
    static final List<byte[]> KEPT = new ArrayList<>(ROUNDS);
    static volatile Object garbage;

    static void churn() {
        for (int i = 0; i < 100; i++) garbage = new byte[SIZE - 16];
    }

    static void leak() {
        KEPT.add(new byte[SIZE - 16]);
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("READY");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        long began = System.nanoTime();
        for (int round = 0; round < ROUNDS; round++) {
            churn();
            leak();
            LockSupport.parkNanos(began + round * 500_000L - System.nanoTime());
        }
        System.out.println("FIGURE kept " + (long) SIZE * ROUNDS + "\nDONE");
        Thread.sleep(Long.MAX_VALUE);
    }
}
