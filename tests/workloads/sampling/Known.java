import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;

/**
 * Work whose true figures are known. Runs on Java 8 and later.
 *
 * Usage: java Known MODE [NUMBER]. It starts the mode's threads and prints READY. After a line of
 * input they do their work, print their figures as "FIGURE name value", and stay; then comes DONE.
 */
public class Known {
    interface Work {
        void run() throws Exception;
    }

    static final long MS = 1_000_000;
    static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final CountDownLatch GO = new CountDownLatch(1);
    static final List<CountDownLatch> UNFINISHED = new ArrayList<>();
    static volatile long sink;
    static volatile Object kept;

    static Thread start(String name, Work work) {
        Thread thread = new Thread(null, () -> {
            try {
                work.run();
            } catch (Throwable failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        }, name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void onGo(String name, Work work) {
        CountDownLatch finished = new CountDownLatch(1);
        UNFINISHED.add(finished);
        start(name, () -> {
            GO.await();
            work.run();
            finished.countDown();
            stay();
        });
    }

    static void stay() {
        for (;;) LockSupport.park();
    }

    static void figure(String name, long value) {
        System.out.println("FIGURE " + name + " " + value);
    }

    static long mix(long value) {
        for (int i = 0; i < 100_000; i++) value = value * 31 + (value >>> 7); // the hot line
        return value;
    }

    public static void burn(long cpuNanos) {
        long until = THREADS.getCurrentThreadCpuTime() + cpuNanos;
        while (THREADS.getCurrentThreadCpuTime() < until) sink += mix(sink);
    }

    static void duty() {
        for (int percent : new int[] {10, 30, 60}) {
            onGo("duty-" + percent, () -> {
                for (int round = 0; round < 100; round++) {
                    burn(percent * MS * 3 / 10);
                    LockSupport.parkNanos((100 - percent) * MS * 3 / 10);
                }
            });
        }
    }

    /** Nearly all of this runs in a stub, from which AsyncGetCallTrace finds no caller. */
    static void copy() {
        byte[] from = new byte[1 << 16], to = new byte[1 << 16];
        long until = THREADS.getCurrentThreadCpuTime() + 1000 * MS;
        while (THREADS.getCurrentThreadCpuTime() < until) {
            for (int i = 0; i < 1000; i++) System.arraycopy(from, i, to, 0, 60_000);
        }
    }

    static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    /** Runs for thousands of samples, so that the sampling error is about 2%. */
    static void allocate(int size) {
        long before = allocated(), until = System.nanoTime() + 3000 * MS;
        while (System.nanoTime() < until || allocated() - before < 5000L * Math.max(size, 1 << 19)) {
            for (int i = 0; i < 100; i++) kept = new byte[size];
        }
        figure("bytes", allocated() - before);
    }

    /** About 2 MB a second, which is 4 samples a second at HotSpot's default interval. */
    static void trickle() throws InterruptedException {
        long before = allocated();
        for (int step = 0; step < 1000; step++) {
            for (int i = 0; i < 10; i++) kept = new byte[1000];
            Thread.sleep(4);
        }
        figure("bytes", allocated() - before);
    }

    static void awaitNativeMethod(Thread thread, String pattern) throws InterruptedException {
        for (;; Thread.sleep(1)) {
            StackTraceElement[] stack = thread.getStackTrace();
            if (stack.length > 0 && stack[0].isNativeMethod()
                    && stack[0].getMethodName().matches("(" + pattern + ").*")) return;
        }
    }

    /** Returns when the threads that tests look for have reached the place where they stay. */
    static void sleepers(int count) throws Exception {
        Object monitor = new Object();
        for (int i = 0; i < count; i++) {
            Thread parked = start("parked-" + i, Known::stay);
            if (i == 0) awaitNativeMethod(parked, "park");
        }
        awaitNativeMethod(start("sleeping", () -> Thread.sleep(Long.MAX_VALUE)), "sleep");
        awaitNativeMethod(start("waiting", () -> {
            synchronized (monitor) {
                monitor.wait();
            }
        }), "wait");
        awaitNativeMethod(start("reading", () -> java.nio.channels.Pipe.open().source()
                .read(java.nio.ByteBuffer.allocate(1))), "read|poll");
        start("running", () -> burn(Long.MAX_VALUE / 2));
        start("alternating", () -> {
            for (;; Thread.sleep(7)) burn(3 * MS);
        });
    }

    /** One thread for each request, which waits for a lock and is gone in less than a round. */
    static void young() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        long waited = 0;
        for (int i = 0; i < 100; i++) {
            lock.lock();
            Thread request = start("request", () -> {
                lock.lock();
                lock.unlock();
            });
            long began = System.nanoTime();
            Thread.sleep(25);
            lock.unlock();
            waited += System.nanoTime() - began;
            request.join();
        }
        figure("waited", waited);
    }

    static final class Brief {}

    static final class Lengthy {}

    static final class Earlier {}

    static final class Endless {}

    static final class Crowded {}

    static void hold(Object monitor, Work work) throws Exception {
        synchronized (monitor) {
            work.run();
        }
    }

    static void awaitBlocked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    /** Makes a new thread wait for the monitor, again and again. Returns how long they waited. */
    static long makeWait(Object monitor, int times, long millis) throws Exception {
        long[] waited = {0};
        for (int i = 0; i < times; i++) {
            Thread waiter;
            synchronized (monitor) {
                waiter = start("waiter", () -> {
                    long began = System.nanoTime();
                    synchronized (monitor) {
                        waited[0] += System.nanoTime() - began;
                    }
                });
                awaitBlocked(waiter);
                Thread.sleep(millis);
            }
            waiter.join();
        }
        return waited[0];
    }

    static void blockForEver(Object monitor) throws Exception {
        CountDownLatch blocked = new CountDownLatch(1);
        start("holder", () -> hold(monitor, () -> {
            awaitBlocked(start("stuck", () -> hold(monitor, Known::stay)));
            blocked.countDown();
            stay();
        }));
        blocked.await();
    }

    static void locks() throws Exception {
        blockForEver(new Earlier());
        start("idle", Known::stay);

        // Threads that start other threads at the same time contend for the JDK's own monitors.
        // So the holder, which must never wait, starts its thread before the others begin.
        CountDownLatch isHeld = new CountDownLatch(1);
        onGo("endless", () -> {
            blockForEver(new Endless());
            isHeld.countDown();
        });
        onGo("brief", () -> {
            isHeld.await();
            figure("Brief", makeWait(new Brief(), 20, 30));
        });
        onGo("lengthy", () -> {
            isHeld.await();
            figure("Lengthy", makeWait(new Lengthy(), 2, 500));
        });
    }

    static void storm() {
        Object monitor = new Crowded();
        for (int i = 0; i < 8; i++) {
            String name = "crowd-" + i;
            onGo(name, () -> {
                long waited = 0;
                for (long until = System.nanoTime() + 3000 * MS; System.nanoTime() < until; ) {
                    long began = System.nanoTime();
                    synchronized (monitor) {
                        waited += System.nanoTime() - began;
                        LockSupport.parkNanos(20_000);
                    }
                    LockSupport.parkNanos(20_000);
                }
                figure(name, waited);
            });
        }
    }

    static void firstTask() {
        burn(300 * MS);
    }

    static void secondTask() {
        burn(300 * MS);
    }

    static void names() {
        onGo("a-name-longer-than-the-kernel's-1", Known::firstTask);
        onGo("a-name-longer-than-the-kernel's-2", Known::secondTask);
        onGo("unnamed", () -> {
            Thread.currentThread().setName("on-first-task");
            firstTask();
            Thread.currentThread().setName("on-second-task");
            secondTask();
            Thread.currentThread().setName("between-tasks");
            start("gone-before-the-end", Known::firstTask).join();
        });
    }

    public static class Payload implements LongUnaryOperator {
        @Override
        public long applyAsLong(long cpuNanos) {
            burn(cpuNanos);
            return cpuNanos;
        }
    }

    static class Throwaway extends ClassLoader {
        Class<?> load(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static byte[] payloadCode() throws Exception {
        return Files.readAllBytes(Paths.get(Known.class.getResource("Known$Payload.class").toURI()));
    }

    static void runOnce(byte[] code) throws Exception {
        Object payload = new Throwaway().load(code).getConstructor().newInstance();
        ((LongUnaryOperator) payload).applyAsLong(30 * MS);
    }

    static void unload(int classesFirst) throws Exception {
        byte[] code = payloadCode();
        for (int i = 0; i < classesFirst; i++) new Throwaway().load(code).getConstructor();
        for (int i = 0; i < 60; i++) {
            runOnce(code);
            System.gc();
        }
        figure("unloaded", ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }

    static void manyClasses(int count) throws Exception {
        byte[] code = payloadCode();
        List<Object> instances = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            instances.add(new Throwaway().load(code).getConstructor().newInstance());
        }
        kept = instances;
        start("running", () -> burn(Long.MAX_VALUE / 2));
    }

    /** Returns a reader of the longest gap between beats that are 1 ms apart. */
    static LongSupplier heartbeat() {
        long[] longest = {0};
        start("heartbeat", () -> {
            for (long last = System.nanoTime(), now; ; last = now) {
                Thread.sleep(1);
                now = System.nanoTime();
                longest[0] = Math.max(longest[0], now - last);
            }
        });
        return () -> longest[0];
    }

    static void descendAndBurn(int depth) {
        if (depth == 0) burn(Long.MAX_VALUE / 2);
        else descendAndBurn(depth - 1);
    }

    static void prepare(String mode, int number) throws Exception {
        switch (mode) {
            case "nothing": break;
            case "duty": duty(); break;
            case "copy": onGo("copying", Known::copy); break;
            case "trickle": onGo("allocating", Known::trickle); break;
            case "allocate": onGo("allocating", () -> allocate(number)); break;
            case "sleepers": sleepers(number); break;
            case "locks": locks(); break;
            case "young": onGo("serving", Known::young); break;
            case "storm": storm(); break;
            case "names": names(); break;
            case "unload": onGo("unloading", () -> unload(number)); break;
            case "deep": start("deep", () -> descendAndBurn(number)); break;
            case "classes":
                manyClasses(number);
                LongSupplier longestGap = heartbeat();
                onGo("gap", () -> figure("gap", longestGap.getAsLong()));
                break;
            default: throw new IllegalArgumentException(mode);
        }
    }

    public static void main(String[] arguments) throws Exception {
        prepare(arguments[0], arguments.length > 1 ? Integer.parseInt(arguments[1]) : 0);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        input.readLine();
        GO.countDown();
        for (CountDownLatch finished : UNFINISHED) finished.await();
        System.out.println("DONE");
        input.readLine();
    }
}
