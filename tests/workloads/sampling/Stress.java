import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

/**
 * Keeps a JVM in the states in which stacks are hardest to walk. Runs on Java 8 and later.
 *
 * It answers each line of input with "ALIVE line" once every worker has made a further step, and
 * exits at the end of its input, or with status 1 if a worker fails.
 *
 * The property "callbacks" names the library of native/callbacks.c, whose threads then attach and
 * detach; with "later", only from the first line of input on. The property "platform" leaves out
 * the virtual threads.
 */
public class Stress {
    interface Step {
        void run() throws Throwable;
    }

    static final Map<String, AtomicLong> STEPS = new TreeMap<>();
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class));
    static final MethodHandle CALL = SITE.dynamicInvoker();
    static final Object[] KEPT = new Object[256];
    static final Object MONITOR = new Object();
    static volatile long sink;

    public static class Payload implements LongUnaryOperator {
        @Override
        public long applyAsLong(long value) {
            for (int i = 0; i < 200; i++) value = value * 31 + (value >>> 7);
            return value;
        }
    }

    static class Throwaway extends ClassLoader {
        LongUnaryOperator load(byte[] code) throws Exception {
            Class<?> loaded = defineClass(null, code, 0, code.length);
            return (LongUnaryOperator) loaded.getConstructor().newInstance();
        }
    }

    static native void callBack();

    static int callThrough(int depth) throws Throwable {
        return depth == 0 ? (int) CALL.invokeExact() : callThrough(depth - 1) + 1;
    }

    /** A new target discards the code that inlined the old one, with its frames on the stack. */
    static void deoptimise() throws Throwable {
        for (int i = 0; i < 50_000; i++) sink += callThrough(i & 15);
        SITE.setTarget(MethodHandles.constant(int.class, (int) sink));
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static void overflow() {
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            sink++;
        }
    }

    static int fail(int depth, int[] numbers) {
        if (depth > 0) return fail(depth - 1, numbers) + 1;
        if (numbers.length == 0) throw new IllegalStateException();
        return 1 / numbers[0];
    }

    static void raise() {
        int[][] inputs = {null, {}, {0}, {1}};
        for (int i = 0; i < 1000; i++) {
            try {
                sink += fail(i % 23, inputs[i & 3]);
            } catch (RuntimeException expected) {
                sink++;
            }
        }
    }

    static void unload(byte[] code) throws Exception {
        for (int i = 0; i < 20; i++) {
            LongUnaryOperator payload = new Throwaway().load(code);
            for (int call = 0; call < 2000; call++) sink += payload.applyAsLong(call);
        }
        System.gc();
    }

    static void contend() {
        for (int i = 0; i < 200; i++) {
            synchronized (MONITOR) {
                sink += new Payload().applyAsLong(i);
                if (i == 0) Thread.yield();
            }
        }
    }

    /** Array copies and checksums run in stubs. */
    static void allocate() {
        CRC32 checksum = new CRC32();
        for (int i = 0; i < KEPT.length; i++) {
            byte[] bytes = Arrays.copyOf(new byte[i * 64], i * 128);
            checksum.update(bytes);
            KEPT[i] = bytes;
        }
        sink += checksum.getValue();
    }

    static void startThread() throws InterruptedException {
        Thread thread = new Thread(Stress::contend);
        thread.start();
        thread.join();
    }

    static void addVirtualThreads() {
        try {
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            start.invoke(null, (Runnable) Thread::yield); // as a preview, this throws
            Runnable task = () -> {
                for (int i = 0; i < 20; i++) Thread.yield();
                contend();
            };
            add("virtual", () -> ((Thread) start.invoke(null, task)).join());
        } catch (ReflectiveOperationException beforeJava21) {
            sink++;
        }
    }

    static void addCallbacks() {
        if (System.getProperty("callbacks") == null || STEPS.containsKey("callbacks")) return;
        System.load(System.getProperty("callbacks"));
        add("callbacks", Stress::callBack);
    }

    static void add(String name, Step step) {
        AtomicLong steps = new AtomicLong();
        STEPS.put(name, steps);
        Thread worker = new Thread(() -> {
            try {
                for (;; steps.incrementAndGet()) {
                    step.run();
                    Thread.sleep(1);
                }
            } catch (Throwable failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        }, name);
        worker.setDaemon(true);
        worker.start();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] code = Files.readAllBytes(
                Paths.get(Stress.class.getResource("Stress$Payload.class").toURI()));
        SITE.setTarget(MethodHandles.constant(int.class, 0));
        add("deoptimise", Stress::deoptimise);
        add("overflow", Stress::overflow);
        add("raise", Stress::raise);
        add("unload", () -> unload(code));
        add("contend", Stress::contend);
        add("allocate", Stress::allocate);
        add("threads", Stress::startThread);
        if (System.getProperty("platform") == null) addVirtualThreads();
        if (System.getProperty("later") == null) addCallbacks();
        System.out.println("READY");

        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            addCallbacks();
            long[] before = STEPS.values().stream().mapToLong(AtomicLong::get).toArray();
            int index = 0;
            for (AtomicLong steps : STEPS.values()) {
                while (steps.get() == before[index]) Thread.sleep(5);
                index++;
            }
            System.out.println("ALIVE " + line);
        }
    }
}
