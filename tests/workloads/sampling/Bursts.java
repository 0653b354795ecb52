import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * Requests that are much shorter than a tick of the kernel. Runs on Java 8 and later.
 *
 * Usage: java Bursts pool|thread-each|thread-storm THREADS CPU_SECONDS. With "pool", each thread sleeps between
 * requests of about 80 microseconds. With "thread-each", it starts a thread for each request of about
 * 2 ms. With "thread-storm", those take 0.2 ms, with no pause.
 * After a line of input they work until the requests have used CPU_SECONDS. Then it prints the CPU
 * time of the two parts of a request as "FIGURE name nanoseconds", and DONE.
 */
public class Bursts {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final LongAdder PARSE = new LongAdder(), RENDER = new LongAdder();
    static final CountDownLatch GO = new CountDownLatch(1);
    static volatile boolean isOver;
    static long sink;

    static void parse(int steps) {
        long began = THREADS.getCurrentThreadCpuTime(), x = began;
        for (int i = 0; i < steps; i++) x = x * 31 + (x >>> 7);
        sink = x;
        PARSE.add(THREADS.getCurrentThreadCpuTime() - began);
    }

    static void render(int steps) {
        long began = THREADS.getCurrentThreadCpuTime(), x = began;
        for (int i = 0; i < steps; i++) x = x * 33 + (x >>> 5);
        sink = x;
        RENDER.add(THREADS.getCurrentThreadCpuTime() - began);
    }

    static void request(int steps) {
        parse(3 * steps);
        render(steps);
    }

    static void work(boolean startsThreads, int steps, long longestPause) {
        try {
            GO.await();
            while (!isOver) {
                LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(longestPause));
                if (!startsThreads) {
                    request(steps);
                    continue;
                }
                Thread thread = new Thread(() -> request(steps), "request");
                thread.start();
                thread.join();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        for (;;) LockSupport.park();
    }

    public static void main(String[] arguments) throws Exception {
        boolean startsThreads = !arguments[0].equals("pool"), isStorm = arguments[0].equals("thread-storm");
        int steps = isStorm ? 50_000 : startsThreads ? 500_000 : 20_000;
        int threads = Integer.parseInt(arguments[1]);

        // A pool leaves most of two cores idle. Threads that queue for a core avoid the ticks.
        long longestPause = isStorm ? 1 : threads * (startsThreads ? 4_000_000L : 400_000L);
        for (int i = 0; i < 30_000; i++) request(100);
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> work(startsThreads, steps, longestPause), "worker-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        input.readLine();
        PARSE.reset();
        RENDER.reset();
        GO.countDown();
        while (PARSE.sum() + RENDER.sum() < Double.parseDouble(arguments[2]) * 1e9) Thread.sleep(50);
        isOver = true;
        Thread.sleep(longestPause / 1_000_000 + 50);
        System.out.println("FIGURE parse " + PARSE + "\nFIGURE render " + RENDER + "\nDONE");
        input.readLine();
    }
}
