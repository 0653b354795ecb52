import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.RandomAccessFile;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Inflater;

/**
 * Usage: Leaks MODE. Four threads serve 100 requests a second, and each request runs MODE.
 *
 * Leaks: direct, mapped, thread-local, inflater, malloc, files, sockets, buffer, local.
 * Healthy: none, direct-garbage, soft-cache, window, batch, finalizable.
 * -Dstock.mb=N adds so many megabytes that never change.
 * It stops serving after a minute, so that no leak can exhaust the machine.
 */
public class Leaks {
    static final int REQUESTS = 6000;
    static final byte[][] STOCK = new byte[Integer.getInteger("stock.mb", 0) * 1000][1000];
    static volatile Object garbage;
    static Request request;

    static class Frames {
        final List<ByteBuffer> sent = new ArrayList<>();

        synchronized void encode(boolean keep) {
            ByteBuffer frame = ByteBuffer.allocateDirect(20_000);
            if (keep) sent.add(frame);
        }
    }

    static class Segments {
        final List<ByteBuffer> views = new ArrayList<>();

        synchronized void map(File file) throws Exception {
            try (RandomAccessFile open = new RandomAccessFile(file, "rw")) {
                views.add(open.getChannel().map(FileChannel.MapMode.READ_ONLY, 0, 100_000));
            }
        }
    }

    static class Audit {
        static final ThreadLocal<List<byte[]>> TRAIL = ThreadLocal.withInitial(ArrayList::new);

        static void note() {
            TRAIL.get().add(new byte[10_000]);
        }
    }

    static class Uploads {
        final Map<Integer, Inflater> decoders = new ConcurrentHashMap<>();

        void decode(int id) throws Exception {
            Inflater inflater = new Inflater(true);
            byte[] stored = new byte[30_005];
            System.arraycopy(new byte[] {0, 0x30, 0x75, ~0x30, ~0x75}, 0, stored, 0, 5);
            inflater.setInput(stored);
            inflater.inflate(new byte[30_000]);
            inflater.setInput(new byte[0]);
            decoders.put(id, inflater);
        }
    }

    static class Scratch {
        final Object unsafe;
        final Method allocate, fill;

        Scratch() throws Exception {
            Class<?> type = Class.forName("sun.misc.Unsafe");
            Field field = type.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            unsafe = field.get(null);
            allocate = type.getMethod("allocateMemory", long.class);
            fill = type.getMethod("setMemory", long.class, long.class, byte.class);
        }

        void reserve() throws Exception {
            fill.invoke(unsafe, allocate.invoke(unsafe, 50_000L), 50_000L, (byte) 1);
        }
    }

    static class Imports {
        final List<FileInputStream> sources = new ArrayList<>();

        synchronized void open(File file) throws Exception {
            sources.add(new FileInputStream(file));
        }
    }

    static class Partners {
        final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        final List<Socket> links = new ArrayList<>();

        Partners() throws Exception {}

        synchronized void call() throws Exception {
            links.add(new Socket(server.getInetAddress(), server.getLocalPort()));
            server.accept().close();
        }
    }

    static class Transcript {
        final ByteArrayOutputStream text = new ByteArrayOutputStream();

        void append() {
            text.write(new byte[20_000], 0, 20_000);
        }
    }

    static class Thumbnails {
        final Map<Integer, SoftReference<byte[]>> byId = new ConcurrentHashMap<>();

        void render(int id) {
            byId.put(id, new SoftReference<>(new byte[10_000]));
        }
    }

    static class Recent {
        final ArrayDeque<byte[]> items = new ArrayDeque<>();

        synchronized void slide() {
            items.add(new byte[20_000]);
            if (items.size() > 150) items.remove();
        }

        synchronized void batch() {
            items.add(new byte[20_000]);
            if (items.size() > 330) items.clear();
        }
    }

    static class Statement {
        final byte[] plan = new byte[10_000];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            garbage = plan;
        }
    }

    interface Request {
        void serve(int id) throws Exception;
    }

    static Request requestOf(String mode) throws Exception {
        File file = File.createTempFile("leaks", null, new File("."));
        Frames frames = new Frames();
        Recent recent = new Recent();
        switch (mode) {
            case "direct": return id -> frames.encode(true);
            case "direct-garbage": return id -> frames.encode(false);
            case "mapped": Segments segments = new Segments(); return id -> segments.map(file);
            case "thread-local": return id -> Audit.note();
            case "inflater": return new Uploads()::decode;
            case "malloc": Scratch scratch = new Scratch(); return id -> scratch.reserve();
            case "files": Imports imports = new Imports(); return id -> { if (id % 8 == 0) imports.open(file); };
            case "sockets": Partners partners = new Partners(); return id -> { if (id % 8 == 0) partners.call(); };
            case "buffer": Transcript transcript = new Transcript(); return id -> transcript.append();
            case "none":
            case "local": return id -> {};
            case "soft-cache": return new Thumbnails()::render;
            case "window": return id -> recent.slide();
            case "batch": return id -> recent.batch();
            case "finalizable": return id -> garbage = new Statement();
            default: throw new IllegalArgumentException(mode);
        }
    }

    public static void main(String[] arguments) throws Exception {
        request = requestOf(arguments[0]);
        ExecutorService workers = Executors.newFixedThreadPool(4);
        Map<Integer, long[]> results = new HashMap<>();
        long started = System.nanoTime();
        for (int i = 0; i < REQUESTS; i++) {
            int id = i;
            workers.submit(() -> {
                for (int part = 0; part < 20; part++) garbage = new byte[1000];
                request.serve(id);
                return null;
            }).get();
            if (arguments[0].equals("local")) results.put(id, new long[1500]);
            if (id == 200) System.out.println("READY");
            Thread.sleep(Math.max(0, id * 10L - (System.nanoTime() - started) / 1_000_000));
        }
        Thread.sleep(240_000);
        System.exit(results.size() > REQUESTS ? 1 : 0);
    }
}
