"""A hunt's arguments for Maven and Gradle, which stand in as scripts that write a report."""

import pytest

from tests.reports import write

REPORT = """<testsuite {}><testcase classname="shop.CartTest" name="adds{}" time="0.1">
<failure message="no"/></testcase></testsuite>"""
TOOLS = {
    "mvn test": (
        REPORT.format('name="shop.CartTest" schema="surefire-test-report.xsd"', ""),
        "app/target/surefire-reports",
        "test -pl ./app -am -Dtest=shop.CartTest#adds -Dsurefire.failIfNoSpecifiedTests=false",
    ),
    "gradlew test": (
        REPORT.format('name="shop.CartTest"', "()"),
        "app/build/test-results/test",
        "--no-build-cache :app:cleanTest :app:test --tests=shop.CartTest.adds",
    ),
}


@pytest.mark.parametrize("command", TOOLS)
def test_a_build_with_modules_runs_the_tests_own_and_its_report_is_found(cli, git, command):
    report, folder, arguments = TOOLS[command]
    write("app/src/test/java/shop/CartTest.java", "")
    cli.add(write("old.xml", report))
    script = f'echo "$@" > arguments; mkdir -p {folder}; cat old.xml > {folder}/TEST-a.xml; exit 7'
    write(command.split()[0], script)
    cli("reproduce", "adds", "--command", f"sh {command}", code=7)
    with open("arguments") as given:  # noqa: PTH123
        assert given.read().startswith(arguments)
