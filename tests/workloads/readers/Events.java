import java.nio.file.Paths;
import java.util.*;
import jdk.jfr.consumer.*;

/**
 * What the JDK's own reader finds in a recording. {@code java Events FILE} prints one line for each
 * event type and stack: the type, a tab, the frames from the root with their lines, a tab, a count.
 */
public final class Events {
    static String frames(RecordedStackTrace trace) {
        Deque<String> frames = new ArrayDeque<>();
        for (RecordedFrame frame : trace == null ? Collections.<RecordedFrame>emptyList() : trace.getFrames()) {
            RecordedMethod method = frame.getMethod();
            frames.addFirst(method == null ? "[unknown]:0"
                    : method.getType().getName() + "." + method.getName() + ":" + frame.getLineNumber());
        }
        if (trace != null && trace.isTruncated()) frames.addFirst("[truncated]:0");
        return String.join(";", frames);
    }

    public static void main(String[] args) throws Exception {
        Map<String, Integer> counts = new TreeMap<>();
        try (RecordingFile file = new RecordingFile(Paths.get(args[0]))) {
            while (file.hasMoreEvents()) {
                RecordedEvent event = file.readEvent();
                counts.merge(event.getEventType().getName() + "\t" + frames(event.getStackTrace()), 1, Integer::sum);
            }
        }
        counts.forEach((line, count) -> System.out.println(line + "\t" + count));
    }
}
