import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads deadlocked on monitors, two on ReentrantLocks, and one that computes. */
public final class Deadlocks {
    static final class Ledger { }

    static final CountDownLatch ALL_HOLD_ONE = new CountDownLatch(4);
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Ledger left = new Ledger(), right = new Ledger();
        ReentrantLock upper = new ReentrantLock(), lower = new ReentrantLock();
        Thread[] stuck = {
            start("monitor-1", () -> enter(left, right)), start("monitor-2", () -> enter(right, left)),
            start("lock-1", () -> lock(upper, lower)), start("lock-2", () -> lock(lower, upper)),
        };
        while (stuck[0].getState() != Thread.State.BLOCKED || stuck[1].getState() != Thread.State.BLOCKED
                || stuck[2].getState() != Thread.State.WAITING
                || stuck[3].getState() != Thread.State.WAITING) {
            Thread.sleep(10);
        }
        start("worker", Deadlocks::work);
        System.out.println("READY");
        Thread.sleep(300_000);
    }

    static Thread start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void meet() {
        ALL_HOLD_ONE.countDown();
        while (ALL_HOLD_ONE.getCount() > 0) Thread.yield();
    }

    static void enter(Object first, Object second) {
        synchronized (first) {
            meet();
            synchronized (second) { sink = second; }
        }
    }

    static void lock(ReentrantLock first, ReentrantLock second) {
        first.lock();
        meet();
        second.lock();
    }

    static void work() {
        while (true) sink = new byte[256];
    }
}
