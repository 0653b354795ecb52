import java.util.ArrayList;
import java.util.List;

/**
 * {@code java Shapes SHAPE MEGABYTES}: keeps about that much in Shapes.kept, and then does nothing.
 * The sizes assume compressed references.
 *
 * <pre>
 *   arrays      byte arrays of 4 MB
 *   elements    arrays of a million references, each to an object of 16 bytes
 *   list        one linked list, of nodes of 24 bytes
 * </pre>
 */
public final class Shapes {
    static final class Node {
        final Node next;
        long value;

        Node(Node next) {
            this.next = next;
        }
    }

    static Object kept;

    static Object arrays(long bytes) {
        List<byte[]> arrays = new ArrayList<>();
        for (; bytes > 0; bytes -= 4_000_000) arrays.add(new byte[4_000_000]);
        return arrays;
    }

    static Object elements(long bytes) {
        List<Object[]> arrays = new ArrayList<>();
        for (; bytes > 0; bytes -= 20_000_000) {
            Object[] array = new Object[1_000_000];
            for (int i = 0; i < array.length; i++) array[i] = new Object();
            arrays.add(array);
        }
        return arrays;
    }

    static Object list(long bytes) {
        Node head = null;
        for (; bytes > 0; bytes -= 24) head = new Node(head);
        return head;
    }

    public static void main(String[] args) throws Exception {
        long bytes = Long.parseLong(args[1]) * 1_000_000;
        kept = args[0].equals("arrays") ? arrays(bytes) : args[0].equals("list") ? list(bytes) : elements(bytes);
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
