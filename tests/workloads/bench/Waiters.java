import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that wait again and again, deep in a stack. Java 8 and later.
 *
 * <p>{@code java Waiters THREADS DEPTH WAIT_MS BRANCHES} prints READY. The top BRANCHES calls each
 * come from one of two lines, chosen at random, so there are 2 ^ BRANCHES different stacks.
 */
public final class Waiters {
    static long waitNanos;
    static int branches;
    static volatile int sink;

    static int descend(int depth, long path) {
        if (depth == 0) {
            LockSupport.parkNanos(waitNanos);
            return 0;
        }
        if (depth <= branches && (path >>> depth & 1) != 0) return descend(depth - 1, path) + 1;
        return descend(depth - 1, path) + 2;
    }

    public static void main(String[] args) throws InterruptedException {
        int depth = Integer.parseInt(args[1]);
        branches = Integer.parseInt(args[3]);
        Runnable request = () -> sink = descend(depth, ThreadLocalRandom.current().nextLong());
        for (int i = 0; i < 1_000_000 / depth; i++) request.run();
        waitNanos = Long.parseLong(args[2]) * 1_000_000;
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            Thread thread = new Thread(() -> {
                for (;;) request.run();
            }, "worker-" + i);
            thread.start();
        }
        Thread.sleep(2000);
        System.out.println("READY");
    }
}
