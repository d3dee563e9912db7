"""Go: leaving tests out package by package, subtests in reports, and hunts."""

from pathlib import Path

import pytest

from tests.real.running import quarantine, ran, run, shell
from tests.reports import write

TESTS = """package NAME

import ("fmt"; "os"; "strings"; "testing")

func check(t *testing.T) {
	name := "NAME." + t.Name()
	fmt.Println("ran:" + name)
	if os.Getenv("FAILING") == name { t.Fatal("too slow") }
	if os.Getenv("FAILING") == "once" && !strings.Contains(name, "new") && os.Mkdir(strings.ReplaceAll(name, "/", "-"), 0o700) == nil { t.Fatal("too slow") }
}
func TestPay(t *testing.T) {
	for _, name := range []string{"card (new)", "card", "cash"} { t.Run(name, check) }
}
func TestPayLater(t *testing.T) { check(t) }
"""
GOTESTSUM = "gotestsum -f standard-verbose -- -count=1 -vet=off ./..."
GO_TEST = "go test -v -vet=off ./..."
NAMES = ("TestPay/card_(new)", "TestPay/card", "TestPay/cash", "TestPayLater")
ALL = {f"{package}.{name}" for package in ("cart", "till") for name in NAMES}


@pytest.fixture(autouse=True)
def _project(git):
    write("go.mod", "module example.com/shop\ngo 1.19\n")
    for package in ("cart", "till"):
        write(f"{package}/pay_test.go", TESTS.replace("NAME", package))


@pytest.mark.parametrize(
    ("entry", "left_out"),
    [
        ("shop/cart › TestPay/card_(new)", NAMES[:1]),
        ("cart/pay_test.go::TestPay/card", NAMES[1:2]),
        ("cart/pay_test.go::TestPay", NAMES[:3]),
        ("cart/pay_test.go", NAMES),
    ],
)
def test_an_entry_leaves_out_its_own_tests_and_no_namesake(cli, entry, left_out):
    run(GOTESTSUM)
    quarantine(cli, entry)
    done = run(GO_TEST, f"cart.{left_out[0]}")
    assert ALL - ran(done) == {f"cart.{name}" for name in left_out}


def test_an_entry_with_only_an_import_path_works_behind_a_script_that_sets_goflags():
    entry = '[[test]]\nfile = "example.com/shop/cart"\ntitle = "TestPayLater"\n'
    write("flaketui-quarantine.toml", entry)
    write("Makefile", f"test:\n\tGOFLAGS=-count=1 {GO_TEST}\n")
    assert ALL - ran(run("make test", "cart.TestPayLater")) == {"cart.TestPayLater"}
    assert "Left out" not in run("go test -vet=off ./till").stderr


def test_a_later_plain_run_does_not_get_a_cached_pass(cli):
    run(GOTESTSUM)
    quarantine(cli, "cart/pay_test.go")
    run(GO_TEST, "cart.TestPayLater")
    shell(f"FAILING=cart.TestPayLater {GO_TEST}", code=1)


def test_the_users_own_selection_and_saved_flags_stay(cli, monkeypatch):
    run(GOTESTSUM)
    quarantine(cli, "cart/pay_test.go::TestPayLater")
    assert ran(run("go test -v -vet=off -run /cash ./cart")) <= {
        "cart.TestPay/cash",
        "cart.TestPayLater",
    }
    launcher = write("launch.sh", '#!/bin/sh\necho ran:launcher\nexec "$@"\n').resolve()
    launcher.chmod(0o700)
    monkeypatch.setenv("GOENV", str(write("go.env", f"GOFLAGS=-exec={launcher}\n").resolve()))
    assert "launcher" in ran(run(GO_TEST, "cart.TestPayLater"))


def test_a_parent_is_no_second_failure_or_flake(cli):
    run(GOTESTSUM, "cart.TestPay/card", green=False)
    failed = [row["title"] for row in cli.rows("results") if row["outcome"] != "passed"]
    assert failed == ["TestPay/card"]
    Path("flaketui.db").unlink()
    run("gotestsum --rerun-fails --packages=./cart -- -vet=off", "once")
    outcomes = sorted((row["title"], row["outcome"]) for row in cli.rows("results"))
    flaky = [(name, "flaky") for name in NAMES[1:]]
    assert outcomes == sorted([("TestPay", "passed"), (NAMES[0], "passed"), *flaky])


@pytest.mark.parametrize(
    "command",
    [
        "gotestsum -f standard-verbose --junitfile r.xml -- -vet=off ./...",
        "gotestsum -f standard-verbose --rerun-fails=2 --packages=./... -- -vet=off",
        "gotestsum -f standard-verbose --packages ./... -- -vet=off -run Test -coverpkg ./...",
    ],
)
def test_a_hunt_runs_the_one_test(cli, command):
    run(GOTESTSUM)
    line = f"flaketui reproduce 'shop/cart › TestPay/cash' --command '{command}'"
    assert ran(shell(f"FAILING=cart.TestPay/cash {line}", code=1)) == {"cart.TestPay/cash"}
