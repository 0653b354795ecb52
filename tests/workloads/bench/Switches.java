import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Virtual threads that do nothing but yield to each other; or, with the argument "spawn", a new one
 * for each tiny task. Needs Java 21.
 *
 * Each line of input is a number of seconds. The answer is the median number of switches or tasks
 * in each of them.
 */
public class Switches {
    static final int THREADS = 16;
    static final int SPACING = 16; // a cache line or more between two counters
    static final AtomicLongArray COUNTS = new AtomicLongArray(THREADS * SPACING);

    static long total() {
        long sum = 0;
        for (int i = 0; i < THREADS; i++) sum += COUNTS.get(i * SPACING);
        return sum;
    }

    static long medianRate(int seconds) throws InterruptedException {
        long[] rates = new long[seconds];
        for (int i = 0; i < seconds; i++) {
            long before = total(), began = System.nanoTime();
            Thread.sleep(1000);
            rates[i] = (long) ((total() - before) * 1e9 / (System.nanoTime() - began));
        }
        Arrays.sort(rates);
        return rates[seconds / 2];
    }

    static void spawnForEver() {
        while (true) {
            try (ExecutorService tasks = Executors.newVirtualThreadPerTaskExecutor()) {
                for (int i = 0; i < 1000; i++) {
                    tasks.submit(() -> {
                        Thread.yield();
                        COUNTS.incrementAndGet(0);
                    });
                }
            }
        }
    }

    static void startYielding() {
        for (int i = 0; i < THREADS; i++) {
            int counter = i * SPACING;
            Thread.startVirtualThread(() -> {
                for (long count = 1; ; count++) {
                    Thread.yield();
                    COUNTS.lazySet(counter, count);
                }
            });
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (Arrays.asList(arguments).contains("spawn")) {
            Thread.ofPlatform().daemon().start(Switches::spawnForEver);
        } else {
            startYielding();
        }
        while (total() == 0) Thread.sleep(1);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(medianRate(Integer.parseInt(line)));
        }
    }
}
