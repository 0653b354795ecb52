import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A service with very many different stacks of about 310 frames, as under a large framework: 100
 * frames that all requests share, 100 of the endpoint, and 100 of the query. It goes through all
 * ENDPOINTS x QUERIES stacks in turn. Each ends in slowDatabase, which allocates and then sleeps.
 *
 * <p>Arguments: THREADS ENDPOINTS QUERIES SLEEP_MS. Prints "QUERIES n" five times a second.
 */
public class SpringLike {
    interface Layer {
        void call(int left, long path, Request request) throws InterruptedException;
    }

    /** Each layer is two frames: its method, and the JVM's class for the method reference. */
    static final int LAYERS = 50;
    static final Layer[] KINDS = {
        SpringLike::filter, SpringLike::proxy, SpringLike::advice, SpringLike::mapper};
    static final AtomicLong started = new AtomicLong();

    static int endpoints, queries, sleepMs;
    static volatile Object result;

    static class Request {
        long number;
        int stage;

        Request begin() {
            number = started.incrementAndGet();
            stage = 0;
            return this;
        }

        void proceed() throws InterruptedException {
            stage++;
            if (stage == 1) {
                proxy(LAYERS - 1, 1_000 + number % endpoints, this);
            } else if (stage == 2) {
                advice(LAYERS - 1, 1_000_000 + number / endpoints % queries, this);
            } else {
                slowDatabase();
            }
        }
    }

    static void slowDatabase() throws InterruptedException {
        result = new byte[20_000];
        Thread.sleep(sleepMs / 2 + ThreadLocalRandom.current().nextInt(sleepMs + 1));
    }

    static long next(long path) {
        return path * 6364136223846793005L + 1442695040888963407L;
    }

    static Layer kindOf(long path) {
        return KINDS[(int) (next(path) >>> 62)];
    }

    static void filter(int left, long path, Request request) throws InterruptedException {
        if (left == 0) {
            request.proceed();
        } else {
            kindOf(path).call(left - 1, next(path), request);
        }
    }

    static void proxy(int left, long path, Request request) throws InterruptedException {
        if (left == 0) {
            request.proceed();
        } else {
            kindOf(path).call(left - 1, next(path), request);
        }
    }

    static void advice(int left, long path, Request request) throws InterruptedException {
        if (left == 0) {
            request.proceed();
        } else {
            kindOf(path).call(left - 1, next(path), request);
        }
    }

    static void mapper(int left, long path, Request request) throws InterruptedException {
        if (left == 0) {
            request.proceed();
        } else {
            kindOf(path).call(left - 1, next(path), request);
        }
    }

    /** Only slowDatabase allocates, so that no thread waits for a garbage collection elsewhere. */
    static void serve() {
        Request request = new Request();
        try {
            while (true) {
                filter(LAYERS - 1, 1, request.begin());
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        endpoints = Integer.parseInt(args[1]);
        queries = Integer.parseInt(args[2]);
        sleepMs = Integer.parseInt(args[3]);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            Thread thread = new Thread(SpringLike::serve, "http-nio-8080-exec-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("READY");
        for (int i = 0; i < 3000; i++) {
            Thread.sleep(200);
            System.out.println("QUERIES " + started.get());
        }
    }
}
