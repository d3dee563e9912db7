"""Gradle: builds with several projects, reuse of a task's outcome, and hunts."""

from pathlib import Path

import pytest

from tests.real.running import quarantine, run, shell
from tests.real.suites.java import BUILD_GRADLE, GRADLE, cart_test
from tests.reports import write

SOURCE = "a/src/test/java/shop/CartTest.java"


@pytest.fixture(autouse=True)
def _project(git):
    write("settings.gradle", "include 'a', 'b'\nbuildCache { local { directory = file('cache') } }")
    write("build.gradle", BUILD_GRADLE)
    write(".gitignore", "build\ncache\n.gradle\n")
    write(SOURCE, cart_test("a"))
    write("b/src/test/java/shop/CartTest.java", cart_test("b"))


def listing(*group):
    entry = f'[[test]]\nrunner = "gradle"\npath = "./{SOURCE}"\ngroup = {list(group)}\n'
    write("flaketui-quarantine.toml", entry)


def test_later_projects_run_and_a_namesake_is_not_excused(cli):
    run(f"{GRADLE} test")
    quarantine(cli, f"{SOURCE}::adds[1]")
    run(f"{GRADLE} build", "a.adds1")
    done = run(f"{GRADLE} build", "a.adds1 b.adds1", green=False)
    assert "task ':b:test'" in done.stderr
    assert "so did" not in done.stderr
    run(f"{GRADLE} :a:test", "a.adds0", green=False)


def test_a_group_covers_a_methods_parameters_and_not_a_longer_name():
    listing("adds")
    run(f"{GRADLE} :a:test", "a.adds0 a.adds1")
    assert "so did" not in run(f"{GRADLE} :a:test", "a.adds0 a.addsTwo0", green=False).stderr


@pytest.mark.parametrize("trouble", ["a.setUp", "a.adds0 crash"])
def test_a_listed_file_does_not_cover_a_failed_set_up_or_a_crash(trouble):
    listing()
    assert "BUILD FAILED" in run(f"{GRADLE} :a:test", trouble, green=False).stderr


def test_a_build_without_the_list_does_not_reuse_an_excused_outcome():
    listing()
    command = f"{GRADLE} --build-cache :a:test"
    run(command, "a.adds0")
    shell(f"FAILING=a.adds0; {command}", code=1)
    run(command, "a.adds0")
    listing("addsTwo")
    run(command, "a.adds0", green=False)


def test_a_projects_own_ignore_failures_stays():
    listing("adds")
    write("build.gradle", BUILD_GRADLE + "allprojects { test.ignoreFailures = true }")
    run(f"{GRADLE} :a:test", "a.addsTwo0")


def test_the_adapter_loads_through_a_wrapper():
    listing("adds")
    write("gradlew", f'#!/bin/sh\nPATH=${{PATH#*:}} exec {GRADLE} "$@"\n').chmod(0o700)
    run("./gradlew :a:test", "a.adds0")


def test_a_hunt_runs_the_test_again_in_its_own_project(cli):
    Path("b/src/test/java/shop/CartTest.java").unlink()
    write("b/src/test/java/shop/TillTest.java", cart_test("b").replace("CartTest", "TillTest"))
    run(f"{GRADLE} test")
    line = (
        "flaketui reproduce 'CartTest › adds[1]' --command 'gradle --offline test -Penv.FAILING=%s'"
    )
    for _ in range(2):
        shell(line % "b.adds1")
    shell(line % "a.adds1", code=1)
