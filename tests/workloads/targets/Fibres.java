import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads, for Java 21 and later. Run it with
 * --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED and a scheduler of ten carriers or more.
 *
 * "still": one of each kind, standing still, with their objects moved about by collections. For each
 * it prints what the JVM itself says: "THREAD name state frame...".
 * "restless N": N threads that park and wake all the time, at changing depths, among garbage.
 * "apart N": two deadlocks, each of two threads with N others between them, over locks that
 * collections keep moving.
 * "gated": threads that take two monitors in both orders, but never at one time.
 */
public final class Fibres {
    static final class Left {}

    static final class Right {}

    static final class Bell {}

    static final List<Thread> ALL = new ArrayList<>();
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object litter;
    static volatile long sink;

    interface Task {
        void run() throws Exception;
    }

    static Runnable unchecked(Task task) {
        return () -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static synchronized Thread make(String name, Task task) {
        for (int i = 0; i < 200; i++) litter = new byte[1000];
        Thread thread = Thread.ofVirtual().name(name).unstarted(unchecked(task));
        ALL.add(thread);
        return thread;
    }

    static void rest() {
        while (true) LockSupport.park();
    }

    /** So many arguments that compiled code passes some on the stack. */
    static long descend(int depth, Task bottom, long a, long b, long c, long d, long e, long f)
            throws Exception {
        if (depth > 0) return descend(depth - 1, bottom, b, c, d, e, f, a + 1) + a;
        bottom.run();
        return a + b + c + d + e + f;
    }

    static void descend(int depth, Task bottom) throws Exception {
        sink = descend(depth, bottom, 1, 2, 3, 4, 5, 6);
    }

    static void both(Object first, Object second, Task between) throws Exception {
        synchronized (first) {
            between.run();
            synchronized (second) {
                sink++;
            }
        }
    }

    static void both(ReentrantLock first, ReentrantLock second, Task between) throws Exception {
        first.lock();
        between.run();
        second.lock();
    }

    /** The class behind StructuredTaskScope, which is a preview and differs in each release. */
    static void fork(String name, Task task) throws Exception {
        Class<?> type = Class.forName("jdk.internal.misc.ThreadFlock");
        Object flock = type.getMethod("open", String.class).invoke(null, name);
        Method start = type.getMethod("start", Thread.class);
        start.invoke(flock, make(name, task));
    }

    static Task meeting() {
        CountDownLatch latch = new CountDownLatch(2);
        return () -> {
            latch.countDown();
            latch.await();
        };
    }

    static void still() throws Exception {
        for (int i = 0; i < 20_000; i++) {
            descend(3, () -> sink++);
            both(new Left(), new Right(), () -> sink++);
        }
        for (int i = 0; i < 100; i++) make("parked-" + i, Fibres::rest).start();
        make("sleeping-é世", () -> Thread.sleep(3_600_000)).start();
        make("deep", () -> descend(700, Fibres::rest)).start();
        Object bell = new Bell(), left = new Left(), right = new Right();
        make("waiting", () -> {
            synchronized (bell) {
                synchronized (new Left()) {
                    bell.wait();
                }
            }
        }).start();

        Task monitors = meeting(), locks = meeting();
        make("monitor-a", () -> both(left, right, monitors)).start();
        make("monitor-b", () -> both(right, left, monitors)).start();
        ReentrantLock one = new ReentrantLock(), other = new ReentrantLock();
        make("lock-a", () -> both(one, other, locks)).start();
        make("lock-b", () -> both(other, one, locks)).start();

        ReentrantLock near = new ReentrantLock(), far = new ReentrantLock();
        Task kinds = meeting();
        make("kind-a", () -> both(near, far, kinds)).start();
        Thread.ofPlatform().name("kind-b").daemon().start(unchecked(() -> both(far, near, kinds)));

        Object monitor = new Left();
        ReentrantLock lock = new ReentrantLock();
        Task mixed = meeting();
        make("mixed-a", () -> {
            synchronized (monitor) {
                mixed.run();
                lock.lock();
            }
        }).start();
        make("mixed-b", () -> {
            lock.lock();
            both(new Right(), monitor, mixed);
        }).start();

        for (int i = 0; i < 50; i++) {
            String name = "task-" + i;
            ExecutorService executor = Executors.newThreadPerTaskExecutor(task -> make(name, task::run));
            executor.execute(Fibres::rest);
            KEPT.add(executor);
        }
        fork("forked", () -> {
            fork("forked-again", Fibres::rest);
            rest();
        });

        // Frames that a collection has seen stay in their chunk, and later ones go to another.
        Semaphore collected = new Semaphore(0);
        make("layered", () -> descend(40, () -> {
            collected.acquire();
            descend(30, Fibres::rest);
        })).start();
        make("layered-and-pinned", () -> descend(40, () -> {
            collected.acquire();
            Class.forName("Fibres$Initialiser");
        })).start();
        settle();
        System.gc();
        collected.release(2);
        settle();
        make("young", () -> both(new Left(), new Right(), Fibres::rest)).start();
        settle();
    }

    static final class Initialiser {
        static {
            rest();
        }
    }

    static List<String> describe() {
        List<String> lines = new ArrayList<>();
        for (Thread thread : ALL.toArray(new Thread[0])) {
            StringBuilder line = new StringBuilder("THREAD ").append(thread.getName());
            line.append(' ').append(thread.getState());
            for (StackTraceElement frame : thread.getStackTrace()) {
                line.append(' ').append(frame.getClassName()).append('.');
                line.append(frame.getMethodName()).append(':').append(frame.getLineNumber());
            }
            lines.add(line.toString());
        }
        return lines;
    }

    static void settle() throws InterruptedException {
        for (List<String> before = null, now = describe();
                !now.equals(before) || now.toString().contains(" RUNNABLE"); now = describe()) {
            before = now;
            Thread.sleep(50);
        }
    }

    static void fidget(ReentrantLock outer, ReentrantLock inner) throws Exception {
        for (ThreadLocalRandom random = ThreadLocalRandom.current(); ; ) {
            descend(random.nextInt(60), () -> LockSupport.parkNanos(5_000_000));
            litter = new byte[10_000];
            boolean takesBoth = random.nextBoolean();
            if (takesBoth) outer.lock();
            inner.lock();
            Thread.yield();
            inner.unlock();
            if (takesBoth) outer.unlock();
        }
    }

    static void restless(int count) {
        ReentrantLock outer = null, inner = null;
        for (int i = 0; i < count; i++) {
            ReentrantLock first = outer = i % 10 == 0 ? new ReentrantLock() : outer;
            ReentrantLock second = inner = i % 10 == 0 ? new ReentrantLock() : inner;
            make("restless-" + i, () -> fidget(first, second)).start();
        }
    }

    static Object[] young;

    /** Run it with a small young generation from which nothing is promoted for its age. */
    static void apart(int count) throws Exception {
        CountDownLatch made = new CountDownLatch(1);
        Task monitors = meeting(), locks = meeting();
        for (int side = 0; side < 2; side++) {
            int first = side, second = 1 - side;
            make("monitor-" + side, () -> {
                made.await();
                both(young[first], young[second], monitors);
            }).start();
            make("lock-" + side, () -> {
                made.await();
                both((ReentrantLock) young[2 + first], (ReentrantLock) young[2 + second], locks);
            }).start();
            for (int i = 0; side == 0 && i < count; i++) Thread.startVirtualThread(Fibres::rest);
        }
        System.gc();
        young = new Object[] {new Left(), new Right(), new ReentrantLock(), new ReentrantLock()};
        made.countDown();
        while (describe().toString().contains("CountDownLatch")) Thread.sleep(10);
        settle();
        Thread.ofPlatform().daemon().start(unchecked(() -> {
            for (; ; Thread.sleep(5)) for (int i = 0; i < 100; i++) litter = new byte[10_000];
        }));
    }

    /** A helper has the second monitor for a while, so that the thread is often seen to wait. */
    static void passGate(Semaphore gate, Object first, Object second) throws Exception {
        for (; ; gate.release()) {
            gate.acquire();
            CountDownLatch taken = new CountDownLatch(1);
            Thread.startVirtualThread(unchecked(() -> both(second, second, () -> {
                taken.countDown();
                Thread.sleep(10);
            })));
            taken.await();
            both(first, second, () -> sink++);
        }
    }

    static void gated() {
        List<Task> later = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            Object left = new Left(), right = new Right();
            Semaphore gate = new Semaphore(1, true);
            make("left-" + i, () -> passGate(gate, left, right)).start();
            later.add(() -> passGate(gate, right, left));
        }
        for (int i = 0; i < 2000; i++) Thread.startVirtualThread(Fibres::rest);
        for (int i = 0; i < later.size(); i++) make("right-" + i, later.get(i)).start();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "restless" -> restless(Integer.parseInt(args[1]));
            case "apart" -> apart(Integer.parseInt(args[1]));
            case "gated" -> gated();
            default -> {
                still();
                for (String line : describe()) System.out.write((line + "\n").getBytes("UTF-8"));
            }
        }
        System.out.println("READY");
        Thread.sleep(300_000);
    }
}
