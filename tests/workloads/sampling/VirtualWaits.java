import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that wait for locks in every relation to a capture; needs Java 21. Each method
 * below is run by four of them. Before Java 24 they pin, and so need twenty carriers.
 */
public final class VirtualWaits {
    static final int EACH = 4;
    static final long HOLD_MS = 2500;

    static final class Earlier {}
    static final class Endless {}
    static final class Fresh {}
    static final class Signal {}

    static final Object EARLIER = new Earlier(), ENDLESS = new Endless(), FRESH = new Fresh(),
            SIGNAL = new Signal();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static volatile int sum;

    /** From before "go" until HOLD_MS after. */
    static void earlier() { synchronized (EARLIER) { sum++; } }

    /** From "go" until HOLD_MS after. */
    static void fresh() { synchronized (FRESH) { sum++; } }

    static void endless() { synchronized (ENDLESS) { sum++; } }

    static void parked() { LOCK.lock(); }

    /** Neither of these two waits for a lock. */
    static void notified() throws InterruptedException { synchronized (SIGNAL) { SIGNAL.wait(); } }

    static void latched() throws InterruptedException { NEVER.await(); }

    interface Task { void run() throws InterruptedException; }

    /** Returns once they all wait. */
    static List<Thread> start(Task task) throws Exception {
        Runnable runnable = () -> {
            try {
                task.run();
            } catch (InterruptedException e) {
                e.printStackTrace();
            }
        };
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < EACH; i++) {
            Thread thread = Thread.startVirtualThread(runnable);
            while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
            threads.add(thread);
        }
        return threads;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        List<Thread> ending = new ArrayList<>();
        LOCK.lock();
        synchronized (ENDLESS) {
            synchronized (EARLIER) {
                synchronized (FRESH) {
                    ending.addAll(start(VirtualWaits::earlier));
                    start(VirtualWaits::endless);
                    start(VirtualWaits::parked);
                    ending.addAll(start(VirtualWaits::notified));
                    start(VirtualWaits::latched);
                    System.out.println("READY");
                    input.readLine();
                    ending.addAll(start(VirtualWaits::fresh));
                    Thread.sleep(HOLD_MS);
                }
            }
            synchronized (SIGNAL) { SIGNAL.notifyAll(); }
            for (Thread thread : ending) thread.join();
            System.out.println("DONE");
            input.readLine();
        }
    }
}
