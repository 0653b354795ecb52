import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * 100 threads queue for one monitor, which each holds for about 0.2 ms. Runs on Java 8 and later.
 *
 * It prints READY, works for 3 s after a line of input, and prints "FIGURE waited NANOSECONDS",
 * "FIGURE waits COUNT" and DONE.
 */
public class LongQueue {
    static class Queue {
        long waitedNanos, waits;
    }

    static final int THREADS = 100;
    static final Queue QUEUE = new Queue();

    static void work(long until) {
        for (long began; (began = System.nanoTime()) < until; ) {
            synchronized (QUEUE) {
                QUEUE.waitedNanos += System.nanoTime() - began;
                QUEUE.waits++;
                LockSupport.parkNanos(100_000);
            }
            LockSupport.parkNanos(300_000); // or it would take the monitor again at once
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("READY");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        long until = System.nanoTime() + 3_000_000_000L;
        CountDownLatch done = new CountDownLatch(THREADS);
        for (int i = 0; i < THREADS; i++) {
            new Thread(() -> {
                work(until);
                done.countDown();
            }).start();
        }
        done.await();
        System.out.println("FIGURE waited " + QUEUE.waitedNanos + "\nFIGURE waits " + QUEUE.waits);
        System.out.println("DONE");
        Thread.sleep(Long.MAX_VALUE);
    }
}
