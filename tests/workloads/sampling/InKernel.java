import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Work that only the kernel can show. Runs on Java 8 and later.
 *
 * Usage: java InKernel MODE... It starts the modes' threads and prints READY. After a line of input
 * it does the work of "waits", "bursts" or "short", prints "FIGURE name value" lines, and then DONE.
 */
public class InKernel {
    interface Work {
        void run() throws Exception;
    }

    static final long MS = 1_000_000;
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final AtomicLong LARGE_NANOS = new AtomicLong();
    static final AtomicLong SMALL_NANOS = new AtomicLong();
    static long sink;

    static Thread start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Throwable failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void figure(String name, long value) {
        System.out.println("FIGURE " + name + " " + value);
    }

    static void readZeros() throws Exception {
        byte[] bytes = new byte[4096];
        try (FileInputStream zeros = new FileInputStream("/dev/zero")) {
            for (;;) zeros.read(bytes);
        }
    }

    static void readPipe() throws Exception {
        Pipe pipe = Pipe.open();
        pipe.source().read(ByteBuffer.allocate(1));
        pipe.sink().close();
    }

    static void sleepers() {
        for (int i = 0; i < 300; i++) start("on-pipe-" + i, InKernel::readPipe);
        start("on-selector", () -> Selector.open().select());
        start("on-socket", () -> new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept());
        start("parked", () -> {
            for (;;) LockSupport.park();
        });
    }

    static long briefWait() {
        long began = System.nanoTime();
        LockSupport.parkNanos(2 * MS);
        return System.nanoTime() - began;
    }

    static long longWait() throws Exception {
        long began = System.nanoTime();
        Thread.sleep(150);
        return System.nanoTime() - began;
    }

    static void waits() throws Exception {
        long brief = 0, lengthy = 0;
        for (int round = 0; round < 8; round++) {
            for (int i = 0; i < 50; i++) brief += briefWait();
            lengthy += longWait();
        }
        figure("brief", brief);
        figure("long", lengthy);
    }

    static void large(int steps) {
        long began = THREADS.getCurrentThreadCpuTime(), value = began;
        for (int i = 0; i < steps; i++) value = value * 31 + (value >>> 7);
        sink = value;
        LARGE_NANOS.addAndGet(THREADS.getCurrentThreadCpuTime() - began);
    }

    static void small(int steps) {
        long began = THREADS.getCurrentThreadCpuTime(), value = began;
        for (int i = 0; i < steps; i++) value = value * 33 + (value >>> 5);
        sink = value;
        SMALL_NANOS.addAndGet(THREADS.getCurrentThreadCpuTime() - began);
    }

    static void warmUp() {
        for (int i = 0; i < 20_000; i++) {
            large(300);
            small(300);
        }
        LARGE_NANOS.set(0);
        SMALL_NANOS.set(0);
    }

    static boolean hasWorkedEnough() {
        return LARGE_NANOS.get() > 2000 * MS;
    }

    /** Each burst is far shorter than one of the kernel's ticks. */
    static void bursts() throws Exception {
        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            workers.add(start("burst-" + i, () -> {
                while (!hasWorkedEnough()) {
                    LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(40 * MS));
                    large(90_000);
                    small(45_000);
                }
            }));
        }
        for (Thread worker : workers) worker.join();
    }

    static void shortThreads() throws Exception {
        while (!hasWorkedEnough()) {
            start("a-short-thread-with-a-long-name", () -> {
                large(1_000_000);
                small(500_000);
            }).join();
        }
    }

    static void renameForEachTask() {
        for (long task = 0; ; task++) {
            Thread.currentThread().setName("task-" + task % 50);
            large(5_000_000);
        }
    }

    static void switchAllTheTime() {
        SynchronousQueue<Boolean> queue = new SynchronousQueue<>();
        start("giver", () -> {
            for (;;) {
                queue.put(true);
                LockSupport.parkNanos(1000);
            }
        });
        start("taker", () -> {
            for (;;) queue.take();
        });
    }

    public static void main(String[] modes) throws Exception {
        Work onGo = () -> { };
        for (String mode : modes) {
            switch (mode) {
                case "system-calls": start("zeros", InKernel::readZeros); break;
                case "sleepers": sleepers(); break;
                case "renames": start("renamed", InKernel::renameForEachTask); break;
                case "switches": switchAllTheTime(); break;
                case "waits": onGo = () -> start("waiter", InKernel::waits).join(); break;
                case "bursts": warmUp(); onGo = InKernel::bursts; break;
                case "short": warmUp(); onGo = InKernel::shortThreads; break;
                default: throw new IllegalArgumentException(mode);
            }
        }
        Thread.sleep(300);
        System.out.println("READY");
        if (new BufferedReader(new InputStreamReader(System.in)).readLine() != null) {
            onGo.run();
            figure("large", LARGE_NANOS.get());
            figure("small", SMALL_NANOS.get());
            System.out.println("DONE");
        }
        Thread.sleep(300_000);
    }
}
