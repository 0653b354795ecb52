"""Debian's Tomcat and ActiveMQ, on loopback ports of their own choice, with a steady client."""

import contextlib
import http.client
import socket
import threading
import time
from pathlib import Path

TOMCAT = Path("/usr/share/tomcat10")
ACTIVEMQ = Path("/usr/share/activemq")
ACTIVEMQ_CONFIGURATION = Path("/etc/activemq/instances-available/main/activemq.xml")

SERVER_XML = """<Server port="-1">
  <Listener className="org.apache.catalina.core.JreMemoryLeakPreventionListener"/>
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="0"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps"/>
    </Engine>
  </Service>
</Server>"""

WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
  <servlet>
    <servlet-name>jsp</servlet-name>
    <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
  </servlet>
  <servlet-mapping>
    <servlet-name>jsp</servlet-name>
    <url-pattern>*.jsp</url-pattern>
  </servlet-mapping>
</web-app>"""

CONTEXT_XML = """<Context>
  <JarScanner scanClassPath="false"/>
  <Resource name="jdbc/shop" type="javax.sql.DataSource" driverClassName="org.h2.Driver"
            url="jdbc:h2:mem:shop" maxTotal="8"/>
</Context>"""

PAGES = {
    # A client that sends no cookie gets a new session each time.
    "cart": """<% session.setAttribute("cart", new byte[20000]); %>""",
    # The pool's statements have finalizers, so they survive a garbage collection.
    "price": """<%@ page session="false" %><%
        javax.sql.DataSource pool = (javax.sql.DataSource)
            new javax.naming.InitialContext().lookup("java:comp/env/jdbc/shop");
        try (java.sql.Connection connection = pool.getConnection()) {
            for (int i = 0; i < 10; i++) {
                try (java.sql.Statement query = connection.createStatement();
                     java.sql.ResultSet row = query.executeQuery("select " + i)) {
                    row.next();
                    out.print(row.getInt(1));
                }
            }
        } %>""",
}


@contextlib.contextmanager
def _repeating(action, per_second):
    """Calls `action` at that rate, from two seconds before the block until its end."""
    stop = threading.Event()
    errors = []

    def repeat():
        started, calls = time.monotonic(), 0
        try:
            while not stop.wait(started + calls / per_second - time.monotonic()):
                action()
                calls += 1
        except (OSError, AssertionError) as error:
            errors.append(error)

    action()
    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        time.sleep(2)
        yield
    finally:
        stop.set()
        thread.join()
    assert not errors


@contextlib.contextmanager
def tomcat(jvms, base, page, per_second, jdk=None):
    """Gives the JVM, while a client requests one of PAGES."""
    files = {"conf/server.xml": SERVER_XML, "conf/web.xml": WEB_XML,
             "conf/context.xml": CONTEXT_XML, f"webapps/ROOT/{page}.jsp": PAGES[page],
             "conf/catalina.properties":
                 f"common.loader={TOMCAT}/lib/*.jar,/usr/share/java/h2.jar"}
    for name, text in files.items():
        (base / name).parent.mkdir(parents=True, exist_ok=True)
        (base / name).write_text(text)
    jvm = jvms.java("-Xmx256m", "-cp", f"{TOMCAT}/bin/bootstrap.jar:{TOMCAT}/bin/tomcat-juli.jar",
                    f"-Dcatalina.home={TOMCAT}", f"-Dcatalina.base={base}", "-Duser.language=en",
                    "org.apache.catalina.startup.Bootstrap", jdk=jdk, ready="Server startup in")
    port = int(jvm.wait_for(r"auto-\d+-(\d+)")[1])

    def request():
        client.request("GET", f"/{page}.jsp")
        response = client.getresponse()
        body = response.read()
        assert response.status == 200, body

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as client:
        with _repeating(request, per_second):
            yield jvm


@contextlib.contextmanager
def activemq(jvms, base, per_second, jdk=None):
    """Gives the broker's JVM, while a client sends messages of 20 KB that nobody consumes."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    stock = ACTIVEMQ_CONFIGURATION.read_text()
    assert stock.count("<transportConnector ") == stock.count("tcp://127.0.0.1:61616") == 1
    (base / "activemq.xml").write_text(
        stock.replace("tcp://127.0.0.1:61616", f"stomp://127.0.0.1:{port}"))
    jvm = jvms.java("-Xms512M", "-Xmx512M", f"-Dactivemq.home={ACTIVEMQ}",
                    f"-Dactivemq.base={base}", f"-Dactivemq.conf={base}",
                    f"-Dactivemq.data={base}/data", "-jar", ACTIVEMQ / "bin/activemq.jar", "start",
                    f"xbean:file:{base}/activemq.xml", jdk=jdk, ready="Loading message broker|HOME")
    deadline = time.monotonic() + 120
    while True:
        try:
            client = socket.create_connection(("127.0.0.1", port), timeout=120)
            break
        except ConnectionRefusedError:
            assert jvm.is_alive() and time.monotonic() < deadline, jvm.output()
            time.sleep(0.2)
    message = b"SEND\ndestination:/queue/orders\ncontent-length:20000\n\n" + b"x" * 20000 + b"\0"
    with client:
        client.sendall(b"CONNECT\n\n\0")
        assert client.recv(4096).startswith(b"CONNECTED")
        with _repeating(lambda: client.sendall(message), per_second):
            yield jvm
