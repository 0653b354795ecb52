/** Exits at the end of its input, while other threads allocate and ask for safepoints. */
public class Exiting {
    static volatile Object sink;

    static void repeat(Runnable work) {
        Thread thread = new Thread(() -> {
            for (;;) work.run();
        });
        thread.setDaemon(true);
        thread.start();
    }

    static void allocateAt(int depth) {
        if (depth > 0) allocateAt(depth - 1);
        else for (int i = 0; i < 1000; i++) sink = new byte[4096];
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 8; i++) repeat(() -> allocateAt(200));
        repeat(() -> {
            System.gc();
            java.util.concurrent.locks.LockSupport.parkNanos(2000000);
        });
        System.out.println("READY");
        System.in.read();
    }
}
