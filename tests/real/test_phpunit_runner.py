"""PHPUnit: leaving tests out through its filter, its reports, and hunts."""

from pathlib import Path

import pytest

from tests.real.running import quarantine, ran, run, shell
from tests.real.suites.php import config
from tests.reports import write

TESTS = """<?php
namespace Shop;

class CartTest extends \\PHPUnit\\Framework\\TestCase {
    private function check($name) {
        file_put_contents('php://stdout', " ran:$name ");
        if (getenv('FAILING') === $name) throw new \\RuntimeException('timed out');
        $this->assertTrue(true);
    }
    public function testAdds() { $this->check('adds'); }
    public function testAddsTwo() { $this->check('two'); }
    public static function ways() { return [['first'], ['second'], 'a/b (c)' => ['named']]; }
    /** @dataProvider ways */
    #[\\PHPUnit\\Framework\\Attributes\\DataProvider('ways')]
    public function testPays($way) { $this->check($way); }
    // MORE
}
"""
ALL = {"adds", "two", "first", "second", "named"}


@pytest.fixture(autouse=True)
def _project(git):
    write("phpunit.xml", config('stopOnDefect="true"'))
    write("tests/CartTest.php", TESTS)
    run("phpunit")


@pytest.mark.parametrize(
    ("entry", "left_out"),
    [
        ("::testAdds", {"adds"}),
        ("::testPays with data set #1", {"second"}),
        ('::testPays with data set "a/b (c)"', {"named"}),
        ("::testPays", {"first", "second", "named"}),
        ("", ALL),
    ],
)
def test_a_listed_test_that_throws_does_not_stop_the_others(cli, entry, left_out):
    quarantine(cli, f"tests/CartTest.php{entry}")
    assert ran(run("phpunit", min(left_out))) == ALL - left_out


@pytest.mark.parametrize(
    ("option", "selected"),
    [
        ("--filter testadds", {"two"}),
        ("--filter='/^Shop.*(Adds|#1)$/'", {"second"}),
        ("--filter 'testPays#0-1'", {"first", "second"}),
        ("--filter 'testPays@a.*'", {"named"}),
    ],
)
def test_the_users_filter_still_selects(cli, option, selected):
    quarantine(cli, "tests/CartTest.php::testAdds")
    assert ran(run(f"phpunit {option}", "adds")) == selected


def test_a_namesake_in_another_package_runs(cli):
    quarantine(cli, "tests/CartTest.php::testAdds")
    write("other/phpunit.xml", config())
    write("other/tests/CartTest.php", TESTS)
    for command in ("phpunit -c other", "phpunit other/tests", "sh -c 'cd other && phpunit'"):
        done = run(command, "adds", green=False)
        assert "adds" in ran(done)
        assert "Left out" not in done.stderr


def test_a_test_that_another_depends_on_is_not_left_out(cli):
    quarantine(cli, "tests/CartTest.php::testAdds")
    dependent = "/** @depends testAdds */ public function testNext() { $this->check('next'); }"
    write("tests/CartTest.php", TESTS.replace("// MORE", dependent))
    run("phpunit", "next", green=False)


def test_the_projects_report_and_prepended_file_stay(cli, monkeypatch):
    quarantine(cli, "tests/CartTest.php::testAdds")
    write("phpunit.xml", config(more='<logging><junit outputFile="own.xml"/></logging>'))
    prepended = write("first.php", "<?php fwrite(STDERR, ' ran:prepended ');").resolve()
    write("ini/own.ini", f"auto_prepend_file={prepended}")
    monkeypatch.setenv("PHP_INI_SCAN_DIR", f":{Path('ini').resolve()}")
    write("Makefile", "test:\n\tphpunit\n")
    assert ran(run("make test", "adds")) == ALL - {"adds"} | {"prepended"}
    assert "testAddsTwo" in Path("own.xml").read_text()


def test_tests_in_processes_of_their_own_still_run(cli):
    quarantine(cli, "tests/CartTest.php::testAdds")
    write("tests/CartTest.php", TESTS.replace("file_put_contents", "// "))
    run("phpunit --process-isolation", "adds")
    run("phpunit --process-isolation", "two", green=False)


def test_a_hunt_runs_the_one_test():
    line = "flaketui reproduce 'testPays with data set #1' --command 'phpunit --filter Cart'"
    assert ran(shell(f"FAILING=second {line}", code=2)) == {"second"}
