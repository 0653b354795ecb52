/** Keeps N objects alive and does nothing, so that walking the heap takes long. */
public final class Crowded {
    static Object[] objects;

    public static void main(String[] args) throws Exception {
        objects = new Object[Integer.parseInt(args[0])];
        for (int i = 0; i < objects.length; i++) objects[i] = new Object();
        System.out.println("READY");
        Thread.sleep(300_000);
    }
}
