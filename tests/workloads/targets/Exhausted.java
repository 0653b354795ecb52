import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Uses up one resource, and then lives on without it. Java 8 and later.
 *
 * <pre>
 *   threads        starts threads until that fails
 *   descriptors    opens files until that fails, and closes them at a line of input
 *   heap           fills the heap to the last byte
 *   most-heap N    fills N% of the heap
 * </pre>
 */
public final class Exhausted {
    static final byte[] READY = "READY\n".getBytes(), RELEASED = "RELEASED\n".getBytes();
    static final List<FileInputStream> FILES = new ArrayList<>();
    static Object[] kept;

    static void useUpThreads() {
        try {
            while (true) new Thread(Exhausted::rest).start();
        } catch (OutOfMemoryError expected) {
            // There is no room for another.
        }
    }

    static void useUpDescriptors() {
        try {
            while (true) FILES.add(new FileInputStream("/dev/null"));
        } catch (IOException expected) {
            // The same.
        }
    }

    static void useUpHeap() {
        for (int size = 1 << 14; size > 0; size /= 4) {
            try {
                while (true) {
                    Object[] link = new Object[size];
                    link[0] = kept;
                    kept = link;
                }
            } catch (OutOfMemoryError expected) {
                // Something smaller may still fit.
            }
        }
    }

    static void useMostOfHeap(int percent) {
        Runtime runtime = Runtime.getRuntime();
        for (int round = 0; round < 3; round++) {
            while (runtime.totalMemory() - runtime.freeMemory() < runtime.maxMemory() * percent / 100) {
                Object[] link = new Object[1000];
                link[0] = kept;
                kept = link;
            }
            System.gc();
        }
    }

    static void rest() {
        while (true) LockSupport.park();
    }

    public static void main(String[] args) throws IOException {
        // Once the heap is full, nothing can be left to load or link.
        FileOutputStream out = new FileOutputStream(FileDescriptor.out);
        out.write(new byte[0]);
        LockSupport.parkNanos(1);
        boolean hasFiles = args[0].equals("descriptors");
        switch (args[0]) {
            case "threads": useUpThreads(); break;
            case "descriptors": useUpDescriptors(); break;
            case "most-heap": useMostOfHeap(Integer.parseInt(args[1])); break;
            default: useUpHeap();
        }
        out.write(READY);
        if (hasFiles && System.in.read() >= 0) {
            for (FileInputStream file : FILES) file.close();
            out.write(RELEASED);
        }
        rest();
    }
}
