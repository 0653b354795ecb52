import java.util.concurrent.locks.LockSupport;

/** N virtual threads that are all parked, so that no carrier has one mounted. Needs Java 21. */
public final class Parked {
    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                    .invoke(null, (Runnable) Parked::rest);
        }
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        System.out.println("READY");
        threads[0].join(300_000);
    }

    static void rest() {
        while (true) LockSupport.park();
    }
}
