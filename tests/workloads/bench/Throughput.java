import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;

/**
 * Does one kind of operation that a profiler has a callback for, as often as it can.
 *
 * Usage: java Throughput monitors|allocation|threads|virtual. It prints READY, and answers each line
 * of input with "COMPLETED line operations". The last mode needs Java 21.
 */
public class Throughput {
    interface Work {
        void run() throws Exception;
    }

    static final int DEPTH = 40;
    static final LongAdder COMPLETED = new LongAdder();
    static final Object MONITOR = new Object();
    static volatile Object kept;
    static long state;

    static void repeat(int threads, Work work) {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> {
                try {
                    for (;;) work.run();
                } catch (Exception failure) {
                    throw new IllegalStateException(failure);
                }
            }, "worker-" + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    static void deep(int depth, Work work) throws Exception {
        if (depth == 0) work.run();
        else deep(depth - 1, work);
    }

    static long compute(int steps) {
        long value = steps;
        for (int i = 0; i < steps; i++) value = value * 31 + (value >>> 7);
        return value;
    }

    static void contend() {
        for (int i = 0; i < 100; i++) {
            synchronized (MONITOR) {
                state += compute(300);
            }
            state += compute(300);
        }
        COMPLETED.add(100);
    }

    static void allocate() {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 100; i++) words.add("k" + i);
        kept = words;
        kept = new byte[8000];
        COMPLETED.increment();
    }

    static void runShortThread() throws InterruptedException {
        Thread thread = new Thread(() -> {
            kept = new byte[100];
            state += compute(10_000);
        });
        thread.start();
        thread.join();
        COMPLETED.increment();
    }

    static void runVirtualThreads() throws Exception {
        ExecutorService executor = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 1000; i++) {
            executor.submit(() -> {
                state += compute(300);
                Thread.yield();
                COMPLETED.increment();
            });
        }
        ((AutoCloseable) executor).close();
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "monitors": repeat(32, () -> deep(DEPTH, Throughput::contend)); break;
            case "allocation": repeat(2, () -> deep(DEPTH, Throughput::allocate)); break;
            case "threads": repeat(2, Throughput::runShortThread); break;
            case "virtual": repeat(1, Throughput::runVirtualThreads); break;
            default: throw new IllegalArgumentException(arguments[0]);
        }
        Thread.sleep(2500);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println("COMPLETED " + line + " " + COMPLETED.sum());
        }
    }
}
