"""Maven: leaving tests out module by module, beside the project's own selection, and hunts."""

from pathlib import Path

import pytest

from tests.real.running import quarantine, ran, run, shell
from tests.real.suites.java import MAVEN, cart_test, pom
from tests.reports import write

SOURCE = "a/src/test/java/shop/CartTest.java"
NAMES = {"adds0", "adds1", "addsTwo0", "addsTwo1"}
ALL = {f"{module}.{name}" for module in "ab" for name in NAMES}
JUNIT_5 = (
    "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId>"
    "<version>debian</version>"
)
JUPITER_TEST = """package shop;

import org.junit.jupiter.api.*;

class CartTest {
    @Test void adds() { Assertions.fail(); }
    @Test void addsTwo() { System.out.println("ran:two"); }
    @Nested class Totals { @Test void adds() { System.out.println("ran:nested"); } }
}
"""


@pytest.fixture(autouse=True)
def _project(git):
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    write("pom.xml", pom(more=modules))
    write(".gitignore", "target\n")
    for module in "ab":
        write(f"{module}/pom.xml", pom(module))
        write(f"{module}/src/test/java/shop/CartTest.java", cart_test(module))


def listing(*group):
    entry = f'[[test]]\nrunner = "maven"\npath = "./{SOURCE}"\ngroup = {list(group)}\n'
    write("flaketui-quarantine.toml", entry)


def test_the_jar_is_built_and_a_namesake_in_another_module_runs(cli):
    run(f"{MAVEN} test")
    quarantine(cli, f"{SOURCE}::adds[1]")
    assert ran(run(f"{MAVEN} package", "a.adds1")) == ALL - {"a.adds1"}
    assert Path("a/target/a-1.jar").exists()
    assert "Left out" not in run(f"{MAVEN} test -pl b", "b.adds1", green=False).stderr


def test_the_poms_selection_stays_behind_a_script_that_sets_maven_opts():
    listing("adds")
    selection = (
        "<includes><include>**/*Test.java</include><include>**/*Check.java</include></includes>"
        "<excludes><exclude>**/Slow*</exclude></excludes>"
    )
    write("a/pom.xml", pom("a", surefire=selection))
    for name in ("TillCheck", "SlowTest"):
        write(f"a/src/test/java/shop/{name}.java", cart_test(name).replace("CartTest", name))
    done = run(f"sh -c 'MAVEN_OPTS=-Xmx256m {MAVEN} test -pl a'", "a.adds0")
    assert ran(done) == {"a.addsTwo0", "a.addsTwo1", *(f"TillCheck.{name}" for name in NAMES)}


def test_the_users_own_methods_are_still_the_only_ones():
    listing("adds")
    assert ran(run(f"{MAVEN} test -pl a '-Dtest=CartTest#*[1]'", "a.adds1")) == {"a.addsTwo1"}


def test_a_module_whose_tests_are_all_listed_passes():
    listing()
    assert ran(run(f"{MAVEN} test -pl a", "a.adds0")) == set()


def test_junit_5(cli):
    write("a/pom.xml", pom("a", dependency=JUNIT_5))
    write(SOURCE, JUPITER_TEST)
    run(f"{MAVEN} test -pl a", green=False)
    quarantine(cli, f"{SOURCE}::adds")
    assert ran(run(f"{MAVEN} test -pl a")) == {"two", "nested"}


def test_a_hunt_runs_the_test_in_its_own_module():
    Path("b/src/test/java/shop/CartTest.java").unlink()
    run(f"{MAVEN} test")
    line = f"flaketui reproduce 'CartTest › adds[1]' --command '{MAVEN} test'"
    assert "a.addsTwo1" not in ran(shell(f"FAILING=a.adds1 {line}", code=1))
