import java.io.StringReader;
import java.io.StringWriter;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import javax.script.Invocable;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.xml.transform.Transformer;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;

/**
 * Threads that work inside classes which the JDK has named after a stylesheet, a script (up to JDK
 * 14) and an interface. The first two threads have the file's name too.
 */
public final class Generated {
    private static final Semaphore arrived = new Semaphore(0);
    private static volatile Object sink;

    public interface QuincePricing {
        void quinceDiscount();
    }

    public static void main(String[] args) throws Exception {
        String sheet = "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>"
                + "<xsl:template match='/'><a/></xsl:template></xsl:stylesheet>";
        Transformer transformer = TransformerFactory.newInstance().newTransformer(
                new StreamSource(new StringReader(sheet), "file:/srv/Thistle-4111111111111111.xsl"));
        start("thistle-export-1", () -> {
            transformer.transform(new StreamSource(new StringReader("<a/>")),
                    new StreamResult(new StringWriter() {
                        @Override
                        public void flush() {
                            work();
                        }
                    }));
            return null;
        });

        ScriptEngine engine = new ScriptEngineManager().getEngineByName("nashorn");
        if (engine != null) {
            engine.put(ScriptEngine.FILENAME, "/srv/bramble.js");
            engine.eval("var P = Java.type('Generated$QuincePricing');"
                    + "function make() { return new P(function() { Java.type('Generated').work(); }); }");
            price("bramble-import-1", ((Invocable) engine).invokeFunction("make"));
        }
        price("handle-1", MethodHandleProxies.asInterfaceInstance(QuincePricing.class,
                MethodHandles.lookup().findStatic(Generated.class, "work",
                        MethodType.methodType(void.class))));
        price("proxy-1", Proxy.newProxyInstance(Generated.class.getClassLoader(),
                new Class<?>[] {QuincePricing.class}, (proxy, method, arguments) -> {
                    work();
                    return null;
                }));
        System.out.println("READY");
        Thread.sleep(300_000);
    }

    public static void work() {
        arrived.release();
        while (true) {
            long end = System.nanoTime() + 10_000_000;
            while (System.nanoTime() < end) {
                sink = new byte[1024];
            }
            synchronized (Generated.class) {
                try {
                    Thread.sleep(30);
                } catch (InterruptedException e) {
                    return;
                }
            }
        }
    }

    private static void price(String name, Object pricing) {
        start(name, () -> {
            ((QuincePricing) pricing).quinceDiscount();
            return null;
        });
    }

    private static void start(String name, Callable<?> task) {
        Thread thread = new Thread(() -> {
            try {
                task.call();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        arrived.acquireUninterruptibly();
    }
}
