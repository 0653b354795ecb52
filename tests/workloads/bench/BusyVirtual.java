import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/**
 * Usage: java BusyVirtual THREADS DEPTH. Needs JDK 21. Each virtual thread goes down DEPTH frames,
 * and there waits for one of 50 connections to run a query of 20 ms, again and again.
 */
public class BusyVirtual {
    static final Semaphore connections = new Semaphore(50, true);
    static volatile Object kept;

    static void query() throws InterruptedException {
        connections.acquire();
        try {
            kept = new byte[1000];
            Thread.sleep(20);
        } finally {
            connections.release();
        }
    }

    static void handle(int depth) throws InterruptedException {
        if (depth > 0) {
            handle(depth - 1);
        } else {
            query();
        }
    }

    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[0]);
        int depth = Integer.parseInt(args[1]);
        CountDownLatch started = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread.startVirtualThread(() -> {
                started.countDown();
                try {
                    while (true) {
                        handle(depth);
                    }
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
        }
        started.await();
        System.out.println("READY");
        Thread.sleep(600_000);
    }
}
