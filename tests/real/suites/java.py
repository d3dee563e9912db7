"""Gradle and Maven, with the jars and plugins of Debian's packages, so that nothing is downloaded."""

from tests.real.suites import Suite

_TESTS = """package shop;

import org.junit.*;

@FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
public class ShopTest {
    @Test public void flaky() { Assert.assertNull(System.getenv("FLAKE")); }
    @Test public void later() throws Exception {
        new java.io.File(System.getenv("MARKER")).createNewFile();
        if (System.getenv("CRASH") != null) Runtime.getRuntime().halt(9);
        Assert.assertNull(System.getenv("BUG"));
    }
    @AfterClass public static void disconnect() {
        if (System.getenv("OUTSIDE") != null) throw new IllegalStateException("the database is gone");
    }
}
"""
_FILES = {"src/test/java/shop/ShopTest.java": _TESTS}
_UNLOADABLE = {"src/test/java/shop/MoreTest.java": "class MoreTest extends Missing {}"}

# A daemon of Gradle 4.4 keeps the variables that it started with, so they travel as properties.
_VARIABLES = ("MARKER", "FLAKE", "BUG", "CRASH", "OUTSIDE", "FAILING")
GRADLE = " ".join(("gradle --offline", *(f'-Penv.{name}="${name}"' for name in _VARIABLES)))
BUILD_GRADLE = """
allprojects {
    apply plugin: 'java'
    dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
    gradle.startParameter.projectProperties.each { key, value ->
        test.inputs.property(key, value)
        test.environment.remove(key - 'env.')
        if (value) test.environment(key - 'env.', value)
    }
    // Gradle 4.4 has no such setting.
    if (project.hasProperty('stop') && test.hasProperty('failFast')) test.failFast = true
}
"""

MAVEN = "mvn --offline --batch-mode -Dmaven.repo.local=/usr/share/maven-repo"
JUNIT_4 = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>"


def cart_test(module):
    """Its tests fail if FAILING names them, as in a.adds1."""
    return """package shop;

import org.junit.*;
import org.junit.runners.Parameterized;

@org.junit.runner.RunWith(Parameterized.class)
public class CartTest {
    @Parameterized.Parameters public static Object[] rows() { return new Object[] {0, 1}; }
    @Parameterized.Parameter public int row;

    static boolean fails(String name) { return ("" + System.getenv("FAILING")).contains(name); }
    void check(String name) {
        System.out.println("ran:" + name + row);
        Assert.assertFalse(fails(name + row));
    }
    @BeforeClass public static void setUp() { Assert.assertFalse(fails("MODULE.setUp")); }
    @AfterClass public static void tearDown() { if (fails("crash")) Runtime.getRuntime().halt(9); }
    @Test public void adds() { check("MODULE.adds"); }
    @Test public void addsTwo() { check("MODULE.addsTwo"); }
}
""".replace("MODULE", module)


def pom(name="shop", more="", surefire="", dependency=JUNIT_4):
    versions = {"resources": "3.3.0", "compiler": "3.10.1", "jar": "3.3.0", "surefire": "2.22.3"}
    plugins = "".join(
        f"<plugin><artifactId>maven-{plugin}-plugin</artifactId><version>{version}</version>"
        f"<configuration>{surefire if plugin == 'surefire' else ''}</configuration></plugin>"
        for plugin, version in versions.items()
    )
    return f"""<project>
      <modelVersion>4.0.0</modelVersion>
      <groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{more}
      <properties>
        <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
      </properties>
      <dependencies><dependency>{dependency}<scope>test</scope></dependency></dependencies>
      <build><plugins>{plugins}</plugins></build>
    </project>"""


SUITES = {
    "gradle": Suite(
        f"{GRADLE} test",
        {"build.gradle": BUILD_GRADLE, "settings.gradle": "", **_FILES},
        _UNLOADABLE,
        f"{GRADLE} test -Pstop",
        names_crashed_test=False,
    ),
    "maven": Suite(
        f"{MAVEN} test",
        {"pom.xml": pom(), **_FILES},
        _UNLOADABLE,
        f"{MAVEN} test -Dsurefire.skipAfterFailureCount=1",
        adapter=False,
        names_crashed_test=False,
    ),
}
