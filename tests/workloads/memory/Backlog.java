import java.util.concurrent.LinkedBlockingQueue;

/** A queue of 200,000 tasks, through which further ones pass all the time. */
public class Backlog {
    static final class Task { long a, b, c, d; }

    static final LinkedBlockingQueue<Task> QUEUE = new LinkedBlockingQueue<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 200000; i++) QUEUE.add(new Task());
        System.gc();
        System.out.println("READY");
        for (int round = 0; round < 300000; round++) {
            for (int i = 0; i < 20; i++) QUEUE.add(QUEUE.take());
            Thread.sleep(1);
        }
    }
}
