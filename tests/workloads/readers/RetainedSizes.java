import java.io.File;

/**
 * {@code java RetainedSizes FILE CLASS FIELD...} prints the retained size of each of these static
 * fields' objects, as VisualVM's heap reader computes it. That must be on the class path.
 */
public final class RetainedSizes {
    static Class<?> type(String name) throws Exception {
        return Class.forName("org.graalvm.visualvm.lib.jfluid.heap." + name);
    }

    public static void main(String[] args) throws Exception {
        Object heap = type("HeapFactory").getMethod("createHeap", File.class).invoke(null, new File(args[0]));
        Object owner = type("Heap").getMethod("getJavaClassByName", String.class).invoke(heap, args[1]);
        for (int i = 2; i < args.length; i++) {
            Object value = type("JavaClass").getMethod("getValueOfStaticField", String.class).invoke(owner, args[i]);
            System.out.println(type("Instance").getMethod("getRetainedSize").invoke(value));
        }
    }
}
