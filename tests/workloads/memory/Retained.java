import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;

/**
 * {@code java Retained SECONDS SESSIONS [quiet]}: a heap of small objects that does not grow.
 * REGISTRY keeps 19 objects and about 570 bytes for each session, through Registry.open, and SMALL
 * keeps about 47 bytes. Unless it is quiet, it replaces sessions and makes garbage all the time.
 */
public class Retained {
    static final class Line {
        long price, amount;
        final String sku;

        Line(int number) {
            sku = "sku" + number;
        }
    }

    static final class Session {
        final String id;
        final byte[] token = new byte[48];
        final List<Line> lines = new ArrayList<>();

        Session(String id) {
            this.id = id;
            for (int i = 0; i < 4; i++) lines.add(new Line(i));
        }
    }

    static final class Registry {
        final Map<String, Session> open = new ConcurrentHashMap<>();
    }

    static final Registry REGISTRY = new Registry();
    static final Map<Integer, int[]> SMALL = new HashMap<>();
    static volatile Object sink;

    static void open(int number) {
        String id = "s" + number;
        Session old = REGISTRY.open.get(id);

        // The map keeps its first key, so an equal copy would make the heap grow.
        Session session = new Session(old == null ? id : old.id);
        REGISTRY.open.put(session.id, session);
    }

    public static void main(String[] args) throws Exception {
        int seconds = Integer.parseInt(args[0]), sessions = Integer.parseInt(args[1]);
        for (int i = 0; i < sessions; i++) {
            open(i);
            if (i % 10 == 0) SMALL.put(i, new int[100]);
        }
        System.out.println("READY");
        if (args.length > 2) {
            Thread.sleep(seconds * 1000L);
            return;
        }
        Random random = new Random(1);
        for (int round = 0; round < seconds * 100; round++) {
            for (int i = 0; i < 2000; i++) sink = new byte[1000];
            for (int i = 0; i < 20; i++) open(random.nextInt(sessions));
            Thread.sleep(10);
        }
    }
}
