import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Usage: java Classes COUNT. Loads that many classes of ten methods each, and prints READY.
 *
 * One thread wakes every millisecond. For each line of input N, it prints "PAUSE N MICROSECONDS":
 * by how much that thread was late at most, since the line before.
 */
public class Classes {
    static final AtomicLong LATEST = new AtomicLong();
    static final List<Object> KEPT = new ArrayList<>();

    public static class C000000 {
        int a() { return 1; }
        int b() { return 2; }
        int c() { return 3; }
        int d() { return 4; }
        int e() { return 5; }
        int f() { return 6; }
        int g() { return 7; }
        int h() { return 8; }
        int i() { return 9; }
    }

    static class Loader extends ClassLoader {
        Class<?> load(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static void beat() {
        for (long last = System.nanoTime(), now; ; last = now) {
            try {
                Thread.sleep(1);
            } catch (InterruptedException stop) {
                return;
            }
            now = System.nanoTime();
            LATEST.accumulateAndGet((now - last) / 1000 - 1000, Math::max);
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] model = Files.readAllBytes(
                Paths.get(Classes.class.getResource("Classes$C000000.class").toURI()));
        String text = new String(model, StandardCharsets.ISO_8859_1);
        Loader loader = new Loader();
        for (int i = 1; i <= Integer.parseInt(arguments[0]); i++) {
            String renamed = text.replace("C000000", String.format("C%06d", i));
            KEPT.add(loader.load(renamed.getBytes(StandardCharsets.ISO_8859_1))
                    .getConstructor().newInstance());
        }
        Thread heart = new Thread(Classes::beat, "heartbeat");
        heart.setDaemon(true);
        heart.start();
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println("PAUSE " + line + " " + LATEST.getAndSet(0));
        }
    }
}
