import java.io.File;
import java.util.*;

/**
 * What VisualVM's heap reader, which must be on the class path, finds in a dump. {@code java
 * HeapCounts FILE} prints each class with its number of instances, and "(roots)" with theirs. With
 * CLASS and FIELD it also follows that field of every instance, and prints what it leads to.
 */
public final class HeapCounts {
    static final String API = "org.graalvm.visualvm.lib.jfluid.heap.";

    static Object get(Object of, String type, String method) throws Exception {
        return Class.forName(API + type).getMethod(method).invoke(of);
    }

    static String describe(Object value) throws Exception {
        if (!Class.forName(API + "Instance").isInstance(value)) return "the value " + value;
        Object type = get(value, "Instance", "getJavaClass");
        boolean isArray = Class.forName(API + "PrimitiveArrayInstance").isInstance(value);
        return get(type, "JavaClass", "getName") + (isArray ? " of " + get(value, "PrimitiveArrayInstance", "getLength") : "");
    }

    public static void main(String[] args) throws Exception {
        Object heap = Class.forName(API + "HeapFactory").getMethod("createHeap", File.class).invoke(null, new File(args[0]));
        Map<String, Integer> counts = new TreeMap<>();
        counts.put("(roots)", ((Collection<?>) get(heap, "Heap", "getGCRoots")).size());
        for (Object type : (List<?>) get(heap, "Heap", "getAllClasses")) {
            String name = (String) get(type, "JavaClass", "getName");
            counts.merge(name, (Integer) get(type, "JavaClass", "getInstancesCount"), Integer::sum);
            if (args.length < 2 || !name.equals(args[1])) continue;
            for (Object instance : (List<?>) get(type, "JavaClass", "getInstances")) {
                for (String field : Arrays.copyOfRange(args, 2, args.length)) {
                    Object value = Class.forName(API + "Instance").getMethod("getValueOfField", String.class).invoke(instance, field);
                    counts.merge(field + " -> " + describe(value), 1, Integer::sum);
                }
            }
        }
        counts.forEach((name, count) -> System.out.println(name + "\t" + count));
    }
}
