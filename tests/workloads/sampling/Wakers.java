import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * A crowd of idle threads, of which a few wake after a long sleep. Runs on Java 8 and later.
 *
 * Usage: java Wakers THREADS. It prints READY. After a line of input and a quiet second, the few
 * each spend a moment elsewhere, and say how long it was as "FIGURE name nanoseconds". Then the
 * whole crowd ends, and DONE is printed.
 */
public class Wakers {
    interface Work {
        void run() throws Exception;
    }

    static final long MOMENT_NS = 600_000_000;
    static final List<Thread> THREADS = new ArrayList<>();
    static volatile boolean woken;
    static volatile boolean ending;
    static volatile long sink;

    static void start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.start();
        THREADS.add(thread);
    }

    static void park(int depth, long nanos) {
        if (depth == 0) LockSupport.parkNanos(nanos);
        else park(depth - 1, nanos);
    }

    /** These two have stacks of the same size, which differ only far from the top. */
    static void asleep() {
        park(8, Long.MAX_VALUE / 2);
    }

    static void elsewhere() {
        park(8, MOMENT_NS);
    }

    static void compute() {
        for (long until = System.nanoTime() + MOMENT_NS; System.nanoTime() < until;) sink++;
    }

    static void timed(String name, long began) {
        System.out.println("FIGURE " + name + " " + (System.nanoTime() - began));
    }

    static void read(Pipe pipe) throws Exception {
        pipe.source().read(ByteBuffer.allocate(1));
    }

    public static void main(String[] arguments) throws Exception {
        CountDownLatch finished = new CountDownLatch(4);
        Pipe pipe = Pipe.open();
        for (String name : new String[] {"twin-a", "twin-b"}) {
            start(name, () -> {
                while (!woken) asleep();
                long began = System.nanoTime();
                elsewhere();
                timed(name, began);
                finished.countDown();
            });
        }
        start("computing", () -> {
            while (!woken) asleep();
            long began = System.nanoTime();
            compute();
            timed("computing", began);
            finished.countDown();
        });
        start("reading", () -> {
            read(pipe);
            long began = System.nanoTime();
            elsewhere();
            timed("reading", began);
            finished.countDown();
        });
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
            start("crowd-" + i, () -> {
                while (!ending) LockSupport.park();
            });
        }
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        input.readLine();
        Thread.sleep(1000);
        woken = true;
        for (Thread thread : THREADS.subList(0, 3)) LockSupport.unpark(thread);
        pipe.sink().write(ByteBuffer.allocate(1));
        finished.await();

        ending = true;
        for (Thread thread : THREADS) LockSupport.unpark(thread);
        for (Thread thread : THREADS) thread.join();
        System.out.println("DONE");
        input.readLine();
    }
}
