import json

from tests.real.running import shell
from tests.reports import write

AWKWARD = [
    "pays",
    "a (b) [c] $5.00 *|?",
    'it\'s "so" `x` \\d',
    "größe 日本語 🛒",
    "GET /api › nested",
    "two\nlines",
]
BYSTANDERS = ["pays twice", "Pays", "prepays", "a b c", "GET /api"]


def _run(cli, db, arguments=""):
    shell("xargs npx playwright test --reporter=json > report.json", code=None, input=arguments)
    cli.add("report.json", "--db", db)
    return cli.rows("tests", "--db", db)


def test_playwright_takes_the_quarantine_arguments(cli, playwright_project):
    playwright_project("projects: [{ name: 'desk top' }], tag: '@all'")
    tests = "".join(
        f"test({json.dumps(title)}, {{ tag: '@t' }}, () => {{}});" for title in AWKWARD + BYSTANDERS
    )
    source = f"const {{ test }} = require('@playwright/test');\ntest.describe('cart', {{ tag: '@d' }}, () => {{ {tests} }});"
    write("e2e/sub dir/cart.spec.js", source)
    write("e2e/other/sub dir/cart.spec.js", source)
    everything = _run(cli, "flaketui.db")
    titles = {f"cart › {title}".replace("\n", " ") for title in AWKWARD}
    chosen = {
        row["test_id"]
        for row in everything
        if row["title"] in titles and row["file"].startswith("sub")
    }
    assert len(chosen) == len(AWKWARD)

    def selected(db, *flags):
        arguments = cli("quarantine", "list", "--format", "playwright", *flags).stdout
        return {row["test_id"] for row in _run(cli, db, arguments)}

    assert selected("none.db", "--only") == set()
    for test_id in chosen:
        cli("quarantine", "add", test_id)
    assert selected("only.db", "--only") == chosen
    assert selected("without.db") == {row["test_id"] for row in everything} - chosen
