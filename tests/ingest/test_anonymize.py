import re
import shutil
from pathlib import Path

import pytest

from flaketui.anonymity.rewriter import Rewriter
from flaketui.anonymity.terms import Terms
from flaketui.store import copying
from flaketui.times import HOUR
from tests.reports import ONE_RUN, SAMPLE, START, case, junit, write

_TEXTS = {"test_id", "test_ids", "file", "title", "signature", "family", "example", "reason", "url",
          "author", "subject", "suspects", "error", "burn_in", "fails_with", "owners", "branch"}  # fmt: skip


@pytest.fixture
def anonymize(cli):
    def run(terms, *flags, code=0):
        write("terms.txt", terms)
        return cli(
            "anonymize", "--terms", "terms.txt", "-o", "out/shared.db", *flags, code=code
        ).stderr

    return run


def _reports():
    titles = [
        "Acme pays",
        "ACME pays",
        "acmeCorp_login",
        "a@example.com signs in",
        "b@example.com signs in",
    ]
    message = "GET https://acme.example/M%C3%BCller failed for ann@example.com"
    cases = [case(title, "x", message=message, classname="tests.acme.Test") for title in titles]
    return junit("acme.xml", *cases), "--branch", "fix/ACME-1", "--url", "https://ci.example/job/9"


def _assert_clean(cli, db):
    assert not re.search(rb"(?i)acme|ller|example\.com|ci\.example", Path(db).read_bytes())
    rows = cli.rows("results", "--db", db)
    assert len({row["test_id"] for row in rows}) == len({row["title"] for row in rows}) == 5
    assert rows[0]["branch"] == "fix/ANONAA-1"


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        ("Acme Corp, ACME_CORP, acmeCorp", "Anonaa Co, ANONAA_CO, anonaaCo"),
        ("/acme%20corp/acme-corp.spec.ts", "/anonaa%20co/anonaa-co.spec.ts"),
        ("Müller MUELLER mu\u0308ller m%C3%BCller", "Anonab ANONAB anonab "),
        ("testGlobexLogin GLOBEX", "testClientLogin CLIENT"),
        ("株式会社日立", "株式会社anonad"),
        ("Acme\\nCorp Acme<br>\n        Corp", "Anonaa\\nCo Anonaa<br>\n        Co"),
        ("M\\xfcller M&#xFC;ller Glo-béx", "Anonab AnonAB Client"),
    ],
)
def test_a_term_is_replaced_however_it_is_spelled(text, replaced):
    path = write(
        "terms.txt", "\ufeff# clients\r\nAcme Corp\r\n\r\n Müller \r\nGlobex = Client\r\n日立"
    )
    assert Terms.read(path).replace(text).startswith(replaced)


@pytest.mark.parametrize(
    "line",
    ["1. Acme", "Acme®", "“Acme”", "• Acme™", "- Acme", "Acme → X", "Acme // old", "\ufeffAc\u200bme", "https://www.acme/"],
)  # fmt: skip
def test_a_term_is_found_however_the_list_is_dressed(line):
    assert "acme" not in Terms.read(write("terms.txt", f"Globex\n{line}")).replace("an acme test")


def test_short_names_can_count_as_whole_words(cli, anonymize):
    terms = "AT&T\nword: ING"
    assert (
        Terms.read(write("t.txt", terms)).replace("format text, testing myING at&t")
        == "format text, testing myANONAB anonaa&co"
    )
    cli.add(ONE_RUN / "report.json")
    anonymize(terms)


def test_addresses_stay_apart_from_one_import_to_the_next(cli):
    write("terms.txt", "acme")
    for hour, name, mark in ((0, "a@example.com", "x"), (1, "b@mail.163.com", ".")):
        report = junit(f"{hour}.xml", case(f"login {name}", mark), at=START + hour * HOUR)
        cli.add(report, "--terms", "terms.txt", "--commit", "a" * 40)
    rows = cli.rows("tests")
    assert [(row["flakes"], "@" in row["title"]) for row in rows] == [(0, False)] * 2


def test_nothing_of_the_names_is_left_and_the_source_is_untouched(cli, anonymize):
    cli.add(*_reports())
    before = Path("flaketui.db").read_bytes()
    assert "nothing matched line 3" in anonymize("acme\nMüller\nInitech")
    _assert_clean(cli, "out/shared.db")
    assert Path("flaketui.db").read_bytes() == before
    old, new = (
        {row["test_id"] for row in cli.rows("tests", "--db", db)}
        for db in ("flaketui.db", "out/shared.db")
    )
    assert not old & new
    assert cli.add(".")["results"] == 0


@pytest.mark.parametrize("merged", [False, True])
def test_import_with_terms_lets_no_name_land_and_agrees_with_anonymize(cli, anonymize, merged):
    cli.add(*_reports())
    anonymize("acme\nMüller")
    for _ in range(2):
        cli.add(
            *(["flaketui.db"] if merged else _reports()),
            "--terms",
            "terms.txt",
            "--db",
            "direct.db",
        )
    _assert_clean(cli, "direct.db")
    assert cli.rows("results", "--db", "direct.db") == cli.rows("results", "--db", "out/shared.db")


def test_every_figure_stays_the_same(cli, anonymize):
    shutil.copy(SAMPLE, "flaketui.db")
    anonymize("shop\ncatalogue\nbasket\nlogin\ncard")

    def figures(db):
        summary = cli.json("export", "--format", "json", "--db", db)
        return {
            name: sorted(str({k: v for k, v in row.items() if k not in _TEXTS}) for row in rows)
            if isinstance(rows, list)
            else rows
            for name, rows in summary.items()
        }

    assert figures("out/shared.db") == figures("flaketui.db")
    assert {(run["author"], run["url"]) for run in cli.rows("runs", "--db", "out/shared.db")} == {
        (None, None)
    }


def test_digests_and_paths_are_rewritten_and_screenshots_left_out(cli, anonymize):
    cli.add(ONE_RUN)
    anonymize("receipt\nbadge\nshop")
    output = cli("export", "results", "--format", "json", "--db", "out/shared.db").stdout
    assert '"failing_action": "' in output
    assert not re.search("(?i)receipt|badge|shop|fixtures", output)
    assert b"PNG" not in Path("out/shared.db").read_bytes()


def test_a_survivor_by_value_is_named_and_leaves_no_output(cli, anonymize, monkeypatch):
    cli.add(*_reports())
    monkeypatch.setattr(Rewriter, "record", lambda self, record: record)
    assert "line 2 survives in runs.branch" in anonymize("Initech\nacme", code=1)
    assert not list(Path("out").iterdir())
    monkeypatch.setattr(copying, "text_values", lambda store: (each for each in ()))
    assert "line 2 survives in the raw bytes" in anonymize("Initech\nacme", code=1)
    assert not list(Path("out").iterdir())


def test_the_end_of_one_value_and_the_start_of_the_next_are_no_term(cli, anonymize):
    cli.add(junit("a.xml", case("test_the_name_ends_in_sho"), name="pytest"))
    anonymize("shop")
    assert b"shopytest" in Path("out/shared.db").read_bytes()


def test_a_short_term_is_not_found_by_chance_among_numbers(cli, anonymize):
    shutil.copy(SAMPLE, "flaketui.db")
    anonymize("\n".join(f"{a}{b}q" for a in "jkxz" for b in "jkwxz"))
    assert Path("out/shared.db").exists()


@pytest.mark.parametrize(
    ("terms", "reason"),
    [("", "no term"), ("acme, globex", "one term on a line"), ('["acme"]', "one term on a line"),
     ("ab", "so short"), ("acme = acme2", "contains a term"), ("acme = x\nglobex = X", "another line")],
)  # fmt: skip
def test_a_terms_file_that_could_mislead_is_refused(cli, anonymize, terms, reason):
    cli.add(junit("a.xml", case("a"), at=START + HOUR))
    assert reason in anonymize(terms, code=1)


def test_a_terms_file_that_git_tracks_is_refused(cli, anonymize, git):
    report = _reports()
    cli.add(*report)
    write("terms.txt", "acme")
    git("add", "terms.txt")
    assert "git tracks" in anonymize("acme", code=1)
    Path("link.txt").symlink_to("terms.txt")
    assert "git tracks" in cli("import", *report, "--terms", "link.txt", code=1).stderr


def test_it_overwrites_nothing(cli):
    cli.add(*_reports())
    assert (
        "exists"
        in cli("anonymize", "--terms", write("t.txt", "acme"), "-o", "flaketui.db", code=1).stderr
    )
