import java.io.*;
import java.lang.management.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/**
 * Takes known amounts of memory and descriptors, as the lines on its standard input say, and prints
 * "DONE n" after the n-th line. The commands are in run(). The optional argument is the library
 * built from native/blocks.c.
 */
public class OffHeap {
    static final int MIB = 1 << 20;
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object garbage;

    static native void allocate(int count, int bytes);
    static native void freeMost(int keepEvery);
    static native void trim();
    static native void map(int bytes);
    static native void writeMallocInfo();
    static native long longestMapNanos(int times);

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.load(args[0]);
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("READY");
        int done = 0;
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = (line + " 0 0").split(" ");
            run(words[0], Integer.parseInt(words[1]), Integer.parseInt(words[2]));
            System.out.println("DONE " + ++done);
        }
    }

    static void run(String command, int count, int bytes) throws Exception {
        switch (command) {
            case "heap": repeat(count, () -> KEPT.add(new byte[bytes])); break;
            case "garbage": repeat(count, () -> garbage = new byte[bytes]); break;
            case "direct": repeat(count, () -> KEPT.add(ByteBuffer.allocateDirect(bytes))); break;
            case "leak-direct": start(() -> leakDirect(count, bytes)); break;
            case "malloc": allocate(count, bytes); break;
            case "free": freeMost(count); break;
            case "trim": trim(); break;
            case "mmap": map(count * MIB); break;
            case "malloc-info": writeMallocInfo(); break;
            case "time-mmap": System.out.println("FIGURE mmap-ns " + longestMapNanos(count)); break;
            case "stacks": repeat(count, OffHeap::startDeepThread); break;
            case "loaders": load(count); break;
            case "descriptors": openDescriptors(count); break;
            case "gc": repeat(count, System::gc); break;
            case "oom": exhaustHeap(); break;
            case "figures": printFigures(); break;
            default: throw new IllegalArgumentException(command);
        }
    }

    interface Action {
        void run() throws Exception;
    }

    static void repeat(int count, Action action) throws Exception {
        for (int i = 0; i < count; i++) {
            action.run();
        }
    }

    static void start(Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    /** Keeps to the rate even if it is delayed. */
    static void leakDirect(int perSecond, int bytes) throws Exception {
        List<ByteBuffer> leaked = new ArrayList<>();
        for (long start = System.nanoTime(); ; Thread.sleep(10)) {
            while (leaked.size() < (System.nanoTime() - start) / 1e9 * perSecond) {
                leaked.add(ByteBuffer.allocateDirect(bytes));
            }
        }
    }

    /** The thread overflows its stack once, so all of the stack is resident. */
    static void startDeepThread() throws Exception {
        CountDownLatch overflowed = new CountDownLatch(1);
        start(() -> {
            try {
                recurse();
            } catch (StackOverflowError expected) {
                overflowed.countDown();
            }
            Thread.sleep(Long.MAX_VALUE);
        });
        overflowed.await();
    }

    static int recurse() {
        return recurse() + 1;
    }

    static void load(int count) throws Exception {
        byte[] code = Files.readAllBytes(Paths.get(OffHeap.class.getResource("OffHeap.class").toURI()));
        repeat(count, () -> KEPT.add(new Loader().define(code)));
    }

    /** As many of each kind. The connections that stay established have two ends here. */
    static void openDescriptors(int count) throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        ServerSocket server = new ServerSocket(0, 50, loopback);
        KEPT.add(server);
        repeat(count, () -> {
            KEPT.add(new FileOutputStream("secret-name-" + KEPT.size()));
            KEPT.add(new FileOutputStream("deleted"));
            Files.delete(Paths.get("deleted"));
            KEPT.add(FileChannel.open(Paths.get(".")));
            KEPT.add(Pipe.open());
            KEPT.add(new DatagramSocket(0, loopback));
            KEPT.add(SocketChannel.open());
            KEPT.add(new Socket(loopback, server.getLocalPort()));
            KEPT.add(server.accept());
            Socket abandoned = new Socket(loopback, server.getLocalPort());
            server.accept().close();
            abandoned.getInputStream().read();
            KEPT.add(abandoned);
        });
    }

    static void exhaustHeap() {
        try {
            for (List<byte[]> all = new LinkedList<>(); ; ) {
                all.add(new byte[100_000]);
            }
        } catch (OutOfMemoryError expected) {
            return;
        }
    }

    static void printFigures() {
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            if (pool.getName().equals("direct")) {
                System.out.println("FIGURE direct-bytes " + pool.getMemoryUsed());
                System.out.println("FIGURE direct-count " + pool.getCount());
            }
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) {
                System.out.println("FIGURE metaspace-used " + pool.getUsage().getUsed());
                System.out.println("FIGURE metaspace-committed " + pool.getUsage().getCommitted());
            }
        }
        System.out.println("FIGURE classes " + ManagementFactory.getClassLoadingMXBean().getLoadedClassCount());
    }
}
