import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Allocates small and large arrays in turn, and counts the bytes of each. Runs on Java 8 and later.
 *
 * Usage: java Allocations THREADS SMALL_BYTES LARGE_SIZE PAUSE_MICROS ROUNDS [MODE]. In each
 * round a thread allocates SMALL_BYTES in arrays of 64 bytes, and one array of LARGE_SIZE. With
 * "new-threads", each round runs on a thread of its own. With "varied", SMALL_BYTES is only the
 * mean, so that rounds do not keep in step with TLABs. It prints READY, works after a line of
 * input, and prints "FIGURE small BYTES", "FIGURE large BYTES" and DONE.
 */
public class Allocations {
    static final int HEADER = 16;
    static final AtomicLong SMALL = new AtomicLong(), LARGE = new AtomicLong();
    static volatile Object kept;
    static int smallBytes, largeSize;
    static String mode;

    static void small() {
        int bytes = mode.equals("varied") ? ThreadLocalRandom.current().nextInt(2 * smallBytes) : smallBytes;
        for (int i = 0; i < bytes / 64; i++) kept = new byte[64 - HEADER];
        SMALL.addAndGet(bytes / 64 * 64);
    }

    static void large() {
        kept = new byte[largeSize - HEADER];
        LARGE.addAndGet(largeSize);
    }

    static void round() {
        small();
        large();
    }

    static void work(int rounds, long pauseNanos, boolean newThreads) throws InterruptedException {
        for (int i = 0; i < rounds; i++) {
            if (newThreads) {
                Thread thread = new Thread(Allocations::round);
                thread.start();
                thread.join();
            } else {
                round();
            }
            if (pauseNanos > 0) LockSupport.parkNanos(pauseNanos);
        }
    }

    public static void main(String[] arguments) throws Exception {
        int threads = Integer.parseInt(arguments[0]), rounds = Integer.parseInt(arguments[4]);
        smallBytes = Integer.parseInt(arguments[1]);
        largeSize = Integer.parseInt(arguments[2]);
        mode = arguments.length > 5 ? arguments[5] : "";
        long pauseNanos = 1000 * Long.parseLong(arguments[3]);
        CountDownLatch warm = new CountDownLatch(threads), go = new CountDownLatch(1);
        CountDownLatch done = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            new Thread(() -> {
                try {
                    work(rounds / 10, 0, false); // so that the JVM has sized the TLABs
                    warm.countDown();
                    go.await();
                    work(rounds, pauseNanos, mode.equals("new-threads"));
                    done.countDown();
                    Thread.sleep(Long.MAX_VALUE);
                } catch (InterruptedException interrupted) {
                    throw new IllegalStateException(interrupted);
                }
            }, "allocating-" + i).start();
        }
        warm.await();
        SMALL.set(0);
        LARGE.set(0);
        System.out.println("READY");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        go.countDown();
        done.await();
        System.out.println("FIGURE small " + SMALL + "\nFIGURE large " + LARGE + "\nDONE");
    }
}
