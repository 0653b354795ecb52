import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Healthy JVMs that a careless tool would harm, or find fault with. Java 8 and later.
 *
 * <pre>
 *   deep THREADS FRAMES     threads asleep that deep, and one that computes now and then
 *   stuck-log               a thread that fills standard error
 *   metaspace FREE_MB       defines classes until that much is left
 *   heap FREE_KB            likewise, with objects that stay
 *   callbacks LIBRARY       50 native threads a second attach and detach
 *   attaching LIBRARY       they do so without a break, between full collections
 *   small-stack LIBRARY     a native thread that has used most of its stack
 *   collecting              a thread that asks for one full collection after another
 *   handovers               locks that change hands all the time, and are never nested
 *   jobs IDLE               that many idle threads, a virtual one, and a new thread for each job
 *   running-holder          a thread that computes with a monitor, which others wait for
 * </pre>
 *
 * The n-th line of input is answered with "PASSED n" after a collection, if it is "safepoint". Any
 * other gets "LONGEST x ms n": the longest that a 1 ms sleep has taken since the last.
 */
public final class Fragile {
    public static final class Bean {}

    static final List<Object> KEPT = new ArrayList<>();
    static volatile long sink, longestNanos;

    static native void callBack();

    static native void runOnSmallStack(int stackKib, int usedKib);

    static void repeat(String name, Runnable step) {
        Thread thread = new Thread(() -> {
            while (true) step.run();
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void compute(int rounds) {
        for (long i = 0; i < rounds; i++) sink = sink * 31 + i;
    }

    static void descend(int frames, CountDownLatch arrived) {
        if (frames > 0) {
            descend(frames - 1, arrived);
            return;
        }
        arrived.countDown();
        while (true) LockSupport.park();
    }

    static void goDeep(int threads, int frames) throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) repeat("deep-" + i, () -> descend(frames, arrived));
        arrived.await();
        repeat("computing", () -> {
            compute(1_000_000);
            LockSupport.parkNanos(5_000_000);
        });
        repeat("heartbeat", () -> {
            long before = System.nanoTime();
            LockSupport.parkNanos(1_000_000);
            longestNanos = Math.max(longestNanos, System.nanoTime() - before);
        });
    }

    static void fillMetaspace(long freeBytes) throws Exception {
        byte[] code = Files.readAllBytes(
                Paths.get(Fragile.class.getResource("Fragile$Bean.class").toURI()));
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            while (pool.getName().equals("Metaspace")
                    && pool.getUsage().getMax() - pool.getUsage().getCommitted() > freeBytes) {
                KEPT.add(new ClassLoader() {
                    final Class<?> defined = defineClass(null, code, 0, code.length);
                });
            }
        }
    }

    static void fillHeap(long freeBytes) {
        Runtime runtime = Runtime.getRuntime();
        Object[] chain = null;
        for (int pass = 0; pass < 3; pass++) {
            System.gc();
            long free = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
            for (long links = (free - freeBytes) / 1056; links > 0; links--) {
                chain = new Object[] {chain, new byte[1016]};
            }
        }
        KEPT.add(chain);
        System.gc();
    }

    static void handOver() {
        Object[] monitors = {new Object(), new Object()};
        Lock[] locks = {new ReentrantLock(true), new ReentrantLock(true)};
        for (int i = 0; i < 24; i++) {
            repeat("taker-" + i, () -> {
                for (int k = 0; k < 2; k++) {
                    synchronized (monitors[k]) {
                        LockSupport.parkNanos(20_000);
                    }
                    locks[k].lock();
                    LockSupport.parkNanos(20_000);
                    locks[k].unlock();
                }
            });
        }
    }

    static void runJob() {
        Thread job = new Thread(() -> {
            long until = System.nanoTime() + 400_000_000;
            while (System.nanoTime() < until) compute(1000);
        }, "job");
        job.start();
        while (job.isAlive()) LockSupport.parkNanos(5_000_000);
    }

    static synchronized void computeWithMonitor() {
        compute(Integer.MAX_VALUE);
        while (true) compute(1000);
    }

    static void prepare(String[] args) throws Exception {
        switch (args[0]) {
            case "deep": goDeep(Integer.parseInt(args[1]), Integer.parseInt(args[2])); break;
            case "stuck-log": repeat("logging", () -> System.err.print("a line\n")); break;
            case "metaspace": fillMetaspace(Long.parseLong(args[1]) << 20); break;
            case "heap": fillHeap(Long.parseLong(args[1]) << 10); break;
            case "collecting":
                for (int i = 0; i < 300_000; i++) KEPT.add(new Object());
                repeat("collecting", System::gc);
                break;
            case "jobs":
                for (int i = 0; i < Integer.parseInt(args[1]); i++) {
                    repeat("idle", LockSupport::park);
                }
                Thread.class.getMethod("startVirtualThread", Runnable.class)
                        .invoke(null, (Runnable) Thread::yield);
                repeat("dispatching", Fragile::runJob);
                break;
            case "handovers": handOver(); break;
            case "running-holder":
                for (int i = 0; i < 4; i++) repeat("taker-" + i, Fragile::computeWithMonitor);
                break;
            case "callbacks":
                System.load(args[1]);
                repeat("calling", () -> {
                    callBack();
                    LockSupport.parkNanos(20_000_000);
                });
                break;
            case "attaching":
                System.load(args[1]);
                for (int i = 0; i < 8; i++) repeat("calling", Fragile::callBack);
                repeat("collecting", System::gc);
                break;
            case "small-stack":
                System.load(args[1]);
                runOnSmallStack(16, 10);
                break;
            default: throw new IllegalArgumentException(args[0]);
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        prepare(args);
        System.out.println("READY");
        int count = 0;
        for (String line; (line = input.readLine()) != null; ) {
            count++;
            if (line.equals("safepoint")) {
                System.gc();
                System.out.println("PASSED " + count);
            } else {
                System.out.println("LONGEST " + longestNanos / 1_000_000 + " ms " + count);
                longestNanos = 0;
            }
        }
        while (true) LockSupport.park();
    }
}
