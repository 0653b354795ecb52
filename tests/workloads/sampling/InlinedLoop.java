import java.util.ArrayList;
import java.util.List;

/**
 * Spends nearly all its time in a counted loop that the JIT compiler inlines, next to a method that
 * makes calls and takes about 3%. Runs on Java 8 and later.
 *
 * Usage: java -Xbatch InlinedLoop MODE. It prints READY once the code is compiled. Modes:
 *
 *   before     the loop is in checksum, which runs before the other method
 *   after      it runs after the other method
 *   nested     it is two calls deep, behind an instance method
 *   interface  it is behind an interface
 *   own        the loop is in the compiled method itself
 */
public class InlinedLoop {
    interface Digest {
        void update();
    }

    static class Checksum implements Digest {
        @Override
        public void update() {
            checksum();
        }
    }

    static final int STEPS = 10_000;
    static Checksum instance = new Checksum();
    static Digest digest = instance;
    static volatile Object kept;
    static long state;

    static void checksum() {
        long value = state;
        for (int i = 0; i < STEPS; i++) value = value * 31 + (value >>> 7);
        state = value;
    }

    static void format() {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 10; i++) words.add("k" + i);
        kept = words;
    }

    static void before() {
        checksum();
        format();
    }

    static void after() {
        format();
        checksum();
    }

    static void nested() {
        instance.update();
        format();
    }

    static void throughInterface() {
        digest.update();
        format();
    }

    static void own() {
        long value = state;
        for (int i = 0; i < STEPS; i++) value = value * 31 + (value >>> 7);
        state = value;
        format();
    }

    public static void main(String[] arguments) {
        Runnable request;
        switch (arguments[0]) {
            case "before": request = InlinedLoop::before; break;
            case "after": request = InlinedLoop::after; break;
            case "nested": request = InlinedLoop::nested; break;
            case "interface": request = InlinedLoop::throughInterface; break;
            case "own": request = InlinedLoop::own; break;
            default: throw new IllegalArgumentException(arguments[0]);
        }
        for (int i = 0; i < 30_000; i++) request.run();
        System.out.println("READY");
        for (;;) request.run();
    }
}
