package flaketui;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;

/**
 * Leaves quarantined tests out of each module's Surefire and Failsafe.
 *
 * <p>Surefire first scans for classes, by the project's includes and excludes, and then filters
 * their methods. Only that filter is changed here, since -Dtest would replace the scan too. If this
 * version of Surefire has no such filter, every test runs.
 */
public final class LeaveOut implements MojoExecutionListener {
    /** A line of exclusions.tsv, which extension.py writes. */
    private static final class Exclusion {
        final String source, className, pattern, name;

        Exclusion(String line) {
            String[] fields = line.split("\t", 4);
            source = fields[0];
            className = fields[1];
            pattern = fields[2];
            name = fields[3];
        }
    }

    public void beforeMojoExecution(MojoExecutionEvent event) {
        try {
            String results = System.getenv("FLAKETUI_RESULTS");
            Object mojo = call(event, "getMojo");
            Class<?> surefire = mojo.getClass();
            while (surefire != null && !surefire.getSimpleName().equals("AbstractSurefireMojo")) {
                surefire = surefire.getSuperclass();
            }
            if (results != null && surefire != null && !isSkipped(mojo)) {
                leaveOut(mojo, surefire, call(event, "getProject"), results);
            }
        } catch (ReflectiveOperationException | IOException | RuntimeException error) {
            System.err.println("flaketui: the quarantined tests could not be left out: " + error);
        }
    }

    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {}

    public void afterExecutionFailure(MojoExecutionEvent event) {}

    private static void leaveOut(Object mojo, Class<?> surefire, Object project, String results)
            throws ReflectiveOperationException, IOException {
        File classes = (File) call(mojo, "getTestClassesDirectory");
        List<String> patterns = new ArrayList<>();
        List<String> names = new ArrayList<>();
        for (Exclusion each : exclusions()) {
            File compiled = new File(classes, each.className.replace('.', '/') + ".class");
            if (compiled.isFile() && (each.source.isEmpty() || holds(project, each.source))) {
                patterns.add(each.pattern);
                names.add(each.name);
            }
        }
        if (patterns.isEmpty()) {
            return;
        }
        Field field = surefire.getDeclaredField("specificTests");
        field.setAccessible(true);
        // The scan applies patterns for classes. In the filter they would drop nested classes.
        Object filter = call(mojo, "getSpecificTests");
        if ((Boolean) call(filter, "hasMethodPatterns")) {
            patterns.add(0, (String) call(filter, "getPluginParameterTest"));
        }
        Object combined = field.getType().getConstructor(String.class).newInstance(String.join(",", patterns));
        Files.write(Paths.get(results, "left-out"), names, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        field.set(mojo, combined);
    }

    private static boolean isSkipped(Object mojo) throws ReflectiveOperationException {
        return (Boolean) call(mojo, "isSkip") || (Boolean) call(mojo, "isSkipTests");
    }

    /** Another module may have a class of the same name. */
    private static boolean holds(Object project, String source) throws ReflectiveOperationException, IOException {
        List<Object> roots = new ArrayList<>((List<?>) call(project, "getTestCompileSourceRoots"));
        // Kotlin's and Groovy's plugins do not always add their folders.
        roots.add(new File((File) call(project, "getBasedir"), "src"));
        for (Object root : roots) {
            if (Paths.get(source).startsWith(new File(root.toString()).getCanonicalPath())) {
                return true;
            }
        }
        return false;
    }

    private static List<Exclusion> exclusions() throws IOException {
        try (BufferedReader reader = new BufferedReader(
                new InputStreamReader(LeaveOut.class.getResourceAsStream("exclusions.tsv"), StandardCharsets.UTF_8))) {
            return reader.lines().map(Exclusion::new).collect(Collectors.toList());
        }
    }

    private static Object call(Object target, String method) throws ReflectiveOperationException {
        return target.getClass().getMethod(method).invoke(target);
    }
}
