import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/**
 * Keeps COUNT objects of a class of their own in each way that a heap walk must tell apart. Each has
 * 16 longs. Arguments: SECONDS [busy]. When busy, it also makes garbage all the time.
 */
public class Roots {
    static final int COUNT = 20000;

    public static class Padded { long a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p; }
    static final class Listed extends Padded {}
    static final class Twice extends Padded {}
    static final class Cached extends Padded {}
    static final class PerThread extends Padded {}
    static final class OnStack extends Padded {}
    static final class OnVirtualStack extends Padded {}
    static final class Soft extends Padded {}
    static final class Weak extends Padded {}
    static final class Finalizable extends Padded {
        @SuppressWarnings({"deprecation", "removal"})
        @Override protected void finalize() { for (;;) LockSupport.park(); }
    }
    static final class Link extends Padded { Link next; Object value = new int[2]; }
    public static final class Plugin extends Padded {
        static final List<Object> INSTANCES = new ArrayList<>();
        public static void fill() { for (int i = 0; i < COUNT; i++) INSTANCES.add(new Plugin()); }
    }

    static final class Index {
        final Map<Integer, Object> byId = new HashMap<>();
        final List<Object> byAge = new ArrayList<>();
    }

    interface Maker { Object make(); }

    static final List<Object> LIST = new LinkedList<>();
    static final Index INDEX = new Index();
    static final Map<Integer, Object> CACHE = new LinkedHashMap<>(16, 0.75f, true);
    static final ThreadLocal<Object> LOCAL = new ThreadLocal<>();
    static final List<Object> BUFFERS = new ArrayList<>(), DEFLATERS = new ArrayList<>(), ENDED = new ArrayList<>();
    static Link chain;
    static Object soft, weak, loader;
    static volatile Object sink;

    static List<Object> many(Maker maker) {
        List<Object> list = new ArrayList<>();
        for (int i = 0; i < COUNT; i++) list.add(maker.make());
        return list;
    }

    static void hold(Maker maker, CountDownLatch ready) {
        List<Object> local = many(maker);
        ready.countDown();
        while (!Thread.interrupted()) LockSupport.park();
        sink = local;
    }

    static void startThreads() throws Exception {
        CountDownLatch ready = new CountDownLatch(2);
        Thread platform = new Thread(() -> {
            LOCAL.set(many(PerThread::new));
            hold(OnStack::new, ready);
        });
        platform.setDaemon(true);
        platform.start();
        try {
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            start.invoke(null, (Runnable) () -> hold(OnVirtualStack::new, ready));
        } catch (NoSuchMethodException e) {
            ready.countDown();
        }
        ready.await();
    }

    static void fill() throws Exception {
        LIST.addAll(many(Listed::new));
        for (Object twice : many(Twice::new)) {
            INDEX.byId.put(INDEX.byId.size(), twice);
            INDEX.byAge.add(twice);
        }
        for (Object cached : many(Cached::new)) CACHE.put(CACHE.size(), cached);
        for (int i = 0; i < 10 * COUNT; i++) {
            Link link = new Link();
            link.next = chain;
            chain = link;
        }
        for (int i = 0; i < 50; i++) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(100000);
            BUFFERS.add(buffer);
            BUFFERS.add(buffer.slice());
            DEFLATERS.add(new Deflater());
            Deflater ended = new Deflater();
            ended.end();
            ENDED.add(ended);
        }
        URL[] path = {Roots.class.getProtectionDomain().getCodeSource().getLocation()};
        ClassLoader own = new URLClassLoader(path, null);
        own.loadClass("Roots$Plugin").getMethod("fill").invoke(null);
        loader = own;
        soft = new SoftReference<>(many(Soft::new));
        many(Finalizable::new);
    }

    static void addWeak() {
        List<Object> references = new ArrayList<>();
        for (int i = 0; i < COUNT; i++) references.add(new WeakReference<>(new Weak()));
        weak = references;
    }

    public static void main(String[] args) throws Exception {
        Thread filler = new Thread(() -> {
            try {
                fill();
                System.gc();
                addWeak();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        startThreads();
        filler.start();
        filler.join();
        System.out.println("READY");
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1000000000L; System.nanoTime() < end;) {
            for (int i = 0; args.length > 1 && i < 2000; i++) sink = new byte[1000];
            Thread.sleep(args.length > 1 ? 1 : 100);
        }
        Runtime.getRuntime().halt(0);
    }
}
