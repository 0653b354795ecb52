import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Faults in a program that uses no library, so that only general rules can find them. Java 8 and
 * later. Each argument is a mode. There are always threads that merely look busy or stuck.
 *
 * <pre>
 *   quiet        only those
 *   workers      workers of its own, which sleep in the middle of their jobs
 *   loop         a selector loop of its own, which blocks
 *   monitor      a convoy, whose holder computes
 *   lock         a convoy on a ReentrantLock, whose holder sleeps
 *   two-locks    one method with a convoy on one monitor, and a few longer waits on another
 *   upgrade      a thread that holds the read lock and wants the write lock
 *   backlog      a pool whose queue grows
 *   garbage      one method that allocates and keeps nothing, and one that keeps all
 *   churn        only the first of those
 *   steady       a little garbage beside 70 MB of small objects; for -Xmx200m
 *   thrash       garbage, in a heap that is nearly full of small objects; needs a small heap
 *   pinned       virtual threads that sleep inside synchronized; needs Java 21 to 23
 *   piped        virtual threads that read from a silent pipe; needs Java 21
 *   jostle       virtual threads that queue for one monitor; needs Java 21
 *   loop-then-call  a counted loop that has nearly all of the time, and a call after it
 *   safepoints   a counted loop that each collection has to wait for; needs Serial GC
 * </pre>
 */
public final class Bare {
    interface Task { void run() throws Exception; }

    static final BlockingQueue<Integer> JOBS = new ArrayBlockingQueue<>(100);
    static final ReentrantLock LOCK = new ReentrantLock();
    static final ReentrantReadWriteLock PAGES = new ReentrantReadWriteLock();
    static final List<byte[]> KEPT = new ArrayList<>();
    static volatile Object sink;
    static volatile long sum;

    static void repeat(String name, int threads, Task task) {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> {
                try {
                    while (true) task.run();
                } catch (Exception e) {
                    e.printStackTrace();
                }
            }, name + "-" + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    static void work() throws InterruptedException { dispatch(JOBS.take()); }

    static void dispatch(int job) throws InterruptedException { deliver(job); }

    static void deliver(int job) throws InterruptedException { Thread.sleep(400 + job); }

    static void turn(Selector selector) throws Exception {
        selector.select(100);
        resolve();
    }

    static void resolve() throws InterruptedException { Thread.sleep(250); }

    static final class Index {
        synchronized void find() { sum++; }

        synchronized void rebuild() {
            for (long until = System.nanoTime() + 300_000_000; System.nanoTime() < until; ) sum++;
        }
    }

    static final class Stock {
        static void count(boolean slowly) throws InterruptedException {
            LOCK.lock();
            try {
                if (slowly) recount();
            } finally {
                LOCK.unlock();
            }
        }

        static void recount() throws InterruptedException { Thread.sleep(60_000); }
    }

    static void upgrade() {
        PAGES.readLock().lock();
        PAGES.writeLock().lock();
    }

    static Void index() throws InterruptedException {
        Thread.sleep(20);
        return null;
    }

    static void scribble() {
        for (int i = 0; i < 100; i++) sink = new byte[20_000];
    }

    static void hoard() {
        if (KEPT.size() < 2000) KEPT.add(new byte[50_000]);
    }

    static long mix(int rounds, long x) {
        for (int i = 0; i < rounds; i++) x += Long.MAX_VALUE / (x | 1) + Long.MAX_VALUE / (x | 3) + i;
        return x;
    }

    static void checksum() {
        long x = sum;
        for (int i = 0; i < 20_000; i++) x = x * 31 + (x >>> 7);
        sum = x;
    }

    static void slowSafepoints() throws InterruptedException {
        for (int pass = 0; pass < 3; pass++) {
            for (int i = 0; i < 20_000; i++) sum = mix(50, sum);
            Thread.sleep(100);
        }
        long began = System.nanoTime();
        sum = mix(1_000_000, sum);
        int rounds = (int) (400e6 * 1_000_000 / (System.nanoTime() - began));
        repeat("mixer", 1, () -> sum = mix(rounds, sum));
        repeat("sweeper", 1, () -> { Thread.sleep(50); System.gc(); });
    }

    static void guard() {
        while (true) {
            synchronized (new Index()) {
                LockSupport.parkNanos(60_000_000_000L);
            }
        }
    }

    static void overhear() {
        try {
            new FileInputStream(FileDescriptor.in).read();
        } catch (IOException e) {
            e.printStackTrace();
        }
    }

    static void visitors(Object lock, int millis) {
        repeat("visitor", 2, () -> {
            synchronized (lock) {
                Thread.sleep(millis);
            }
            Thread.sleep(5);
        });
    }

    static void start(String mode) throws Exception {
        Index index = new Index();
        Selector selector = Selector.open();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        switch (mode) {
            case "workers": repeat("feeder", 1, () -> { JOBS.put(1); Thread.sleep(80); }); break;
            case "loop": repeat("loop", 1, () -> turn(selector)); break;
            case "monitor":
                repeat("reader", 6, () -> { index.find(); Thread.sleep(5); });
                repeat("builder", 1, () -> { index.rebuild(); Thread.sleep(5); });
                break;
            case "lock":
                repeat("auditor", 1, () -> Stock.count(true));
                Thread.sleep(100);
                repeat("clerk", 6, () -> Stock.count(false));
                break;
            case "two-locks":
                visitors(new Stock(), 700);
                for (int i = 0; i < 4; i++) visitors(new Index(), 150);
                break;
            case "upgrade": repeat("editor", 1, Bare::upgrade); break;
            case "backlog": repeat("feeder", 1, () -> { pool.submit(Bare::index); Thread.sleep(4); }); break;
            case "garbage": repeat("writer", 1, () -> { scribble(); hoard(); Thread.sleep(8); }); break;
            case "churn": repeat("writer", 1, () -> { scribble(); Thread.sleep(1); }); break;
            case "thrash":
                Runtime runtime = Runtime.getRuntime();
                while (KEPT.size() * 44L < runtime.maxMemory() * 0.7) KEPT.add(new byte[24]);
                repeat("writer", 1, Bare::scribble);
                break;
            case "steady":
                Object[] chains = new Object[3000];
                for (int i = 0; i < 3_000_000; i++) chains[i / 1000] = new Object[] {chains[i / 1000]};
                repeat("writer", 1, () -> { scribble(); sink = chains; Thread.sleep(20); });
                break;
            case "loop-then-call": repeat("worker", 1, () -> { checksum(); sink = "k" + sum; }); break;
            case "safepoints": slowSafepoints(); break;
            case "pinned":
            case "piped":
            case "jostle":
                Runnable jostle = () -> { while (true) { index.rebuild(); Thread.yield(); } };
                Runnable task = mode.equals("pinned") ? Bare::guard : mode.equals("piped") ? Bare::overhear : jostle;
                for (int i = 0; i < 4 * Runtime.getRuntime().availableProcessors(); i++) {
                    Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
                }
                break;
            case "quiet": break;
            default: throw new IllegalArgumentException(mode);
        }
    }

    public static void main(String[] args) throws Exception {
        repeat("worker", 8, Bare::work);
        repeat("ticker", 4, () -> Thread.sleep(700));
        repeat("parked", 4, LockSupport::park);
        for (String mode : args) start(mode);
        Thread.sleep(500);
        System.out.println("READY");
        System.in.read();
        System.exit(0);
    }
}
