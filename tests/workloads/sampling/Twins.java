import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Stacks of one shape and size that differ in a single frame. Runs on Java 8 and later.
 *
 * Usage: java Twins THREADS. Every request waits and allocates in the same way. Threads named
 * "left-N" reach that through Left, "right-N" through Right, "first-N" and "second-N" through two lines
 * of one method. Threads named "mixed-N" go through Left three times as often as through Right.
 */
public class Twins {
    static volatile Object sink;
    static volatile long waitNanos;

    interface Route {
        void handle();
    }

    static class Left implements Route {
        public void handle() {
            descend(20);
        }
    }

    static class Right implements Route {
        public void handle() {
            descend(20);
        }
    }

    static void byLine(boolean isFirst) {
        if (isFirst) descend(20); // the first line
        else descend(20); // the second line
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        sink = new byte[20_000];
        LockSupport.parkNanos(waitNanos);
    }

    static void start(String name, int count, Route route) {
        for (int i = 0; i < 3_000; i++) route.handle();
        for (int i = 0; i < count; i++) {
            new Thread(() -> {
                while (waitNanos == 0) LockSupport.parkNanos(50_000_000);
                for (;;) route.handle();
            }, name + "-" + i).start();
        }
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]);
        Route left = new Left(), right = new Right();
        start("left", count, left);
        start("right", count, right);
        start("first", count, () -> byLine(true));
        start("second", count, () -> byLine(false));
        start("mixed", count, () -> (ThreadLocalRandom.current().nextInt(4) > 0 ? left : right).handle());
        waitNanos = 20_000_000;
        Thread.sleep(200);
        System.out.println("READY");
    }
}
