"""This period against the one before, --until, and filters that compare figures."""

import pytest

from flaketui.times import DAY, HOUR, MINUTE, iso
from tests.reports import SAMPLE, START, case, history, junit, playwright, write


def digest(cli, *flags):
    return cli.json("export", "digest", "--format", "json", *flags)


def events(document):
    return {(row["title"], row["event"]) for row in document["rows"]}


def test_what_changed_its_state(cli):
    history(
        {
            "old flake": "~.~..~." * 4,
            "new flake": "." * 21 + ".~..~.~",
            "breaks": "." * 22 + "x" * 6,
            "mended": "." * 13 + "x" * 8 + "." * 7,
            "always red": "x" * 28,
            **{f"fine {number}": "." * 28 for number in range(9)},
        },
        step=DAY,
    )
    found = digest(cli)
    assert events(found) == {
        ("new flake", "became-flaky"),
        ("breaks", "broke"),
        ("mended", "fixed"),
    }
    now, before = found["period"], found["previous"]
    assert (now["start"], before["start"]) == ("2026-03-23T00:00:00Z", "2026-03-16T00:00:00Z")
    assert (now["builds"], now["lost_ms"], now["flaky"]) == (7, 6000, 2)
    assert (before["builds"], before["lost_ms"], before["flaky"]) == (7, 3000, 1)
    assert digest(cli, "--until", "2026-03-22")["period"] == before
    assert digest(cli, "--since", "14d")["previous"]["builds"] == 14
    assert events(digest(cli, "--filter", "flake")) == {("new flake", "became-flaky")}
    assert "Only: 1 of 14 tests" in cli("export", "digest", "--test", "breaks").stdout


def test_a_job_that_a_flake_made_someone_run_again_is_lost_time(cli):
    builds = [
        ("1", "a", "."),
        ("2", "b", "x"),
        ("2.2", "b", "."),
        ("3", "c", "."),
        ("3.2", "c", "."),
    ]
    for hour, (label, commit, mark) in enumerate(builds):
        tests = {"pays": mark, "lists": ".", "sorts": "."}
        report = playwright("r.json", tests, at=START + hour * HOUR, took=2000, length=10 * MINUTE)
        cli.add(report, "--run-id", label, "--commit", commit * 40, "--branch", "main")
    found = digest(cli)
    now = found["period"]
    assert (now["builds"], now["red_by_flakes"], now["reruns"]) == (3, 1, 1)
    assert (now["attempts_ms"], now["reruns_ms"]) == (2000, 10 * MINUTE)
    assert found["costliest"][0]["lost_ms"] == now["lost_ms"] == 10 * MINUTE + 2000
    assert "10m in 1 re-run" in cli("export", "digest").stdout


def test_the_quarantine_lists_history_comes_from_git(cli, git, monkeypatch):
    history(dict.fromkeys(("stays", "leaves", "enters"), "~.~..~." * 2), step=DAY)
    for name in ("stays", "leaves"):
        cli("quarantine", "add", name)
    git("add", "flaketui-quarantine.toml")
    monkeypatch.setenv("GIT_COMMITTER_DATE", iso(START))
    git("commit", "--amend", "-qm", "Quarantine two")
    cli("quarantine", "remove", "leaves")
    cli("quarantine", "add", "enters")
    assert events(digest(cli)) == {("enters", "quarantined"), ("leaves", "released")}
    assert ("stays", "quarantined") in events(digest(cli, "--until", "7d"))


def test_without_git_the_quarantine_is_unknown_and_says_so(cli):
    history({"pays": "~.~..~."})
    cli("quarantine", "add", "pays")
    assert digest(cli)["quarantine_known"] is False
    assert "git history" in cli("export", "digest").stdout


def test_the_markdown_is_short_and_has_a_line_for_each_owner(cli):
    write("CODEOWNERS", "* @all\n")
    history(
        {f"<b>{number}": ("." * (7 + number % 7) + "~").ljust(14, ".") for number in range(300)},
        step=DAY,
    )
    text = cli("export", "digest", "--format", "md").stdout
    assert len(text) < 1000
    assert "<b>" not in text
    assert "all: 300 flaky (was 0), 5.0m lost (was none); 300 became flaky" in text
    owners = digest(cli, "--db", SAMPLE)
    assert sum(each["lost_ms"] for each in owners["owners"]) == owners["period"]["lost_ms"]


@pytest.mark.parametrize(
    ("flags", "days"),
    [
        ("--until 2026-03-04", [2, 3, 4]),
        ("--until 2026-03-04T08:00", [2, 3]),
        ("--until 2026-03-04 --since 2d", [3, 4]),
        ("--since 2026-03-04 --until 2026-03-04", [4]),
        ("--since all --until 3d", [2, 3]),
        ("--until 2026-01-01", []),
    ],
)
def test_until(cli, flags, days):
    history({"pays": "....."}, step=DAY)
    rows = cli.json("export", "runs", "--format", "json", *flags.split())["rows"]
    assert sorted(int(row["started_at"][8:10]) for row in rows) == days


def test_until_judges_on_what_was_known_then(cli):
    history({"pays": "....~.~"}, step=DAY)
    assert cli.by_title("tests", "--until", "2026-03-05")["pays"]["verdict"] == "stable"
    assert cli.json("triage", "--until", "2026-03-06", "--format", "json")["run"] == "4"
    assert "no run until" in cli("triage", "--until", "2026-01-01", code=1).stderr


def test_push_and_pull_take_until(cli, tmp_path):
    history({"pays": "....."}, step=DAY)
    remote = (tmp_path / "remote").as_uri()
    assert cli.json("push", remote, "--until", "2026-03-05", "--json")["results"] == 4
    cli("pull", remote, "--db", "other.db", "--since", "2d", "--until", "2026-03-03")
    assert len(cli.rows("runs", "--db", "other.db")) == 2


@pytest.mark.parametrize(
    ("terms", "titles"),
    [
        ("rate:>5%", "often some"),
        ("rate:>=5%", "often once some"),
        ("rate:>0.05 rate:<50%", "some"),
        ("RATE:>7,5%", "often some"),
        ("!rate:>0", "never red"),
        ("flakes:1", "once"),
        ("failures:>=20 chance:>50%", "red"),
        ("lost:>5s", "often"),
        ("results:<20", ""),
    ],
)
def test_filters_that_compare(cli, terms, titles):
    marks = {"often": "~." * 10, "some": "~........." * 2, "once": "." * 19 + "~"}
    history({**marks, "never": "." * 20, "red": "x" * 20})
    assert sorted(cli.by_title("tests", "--filter", terms)) == titles.split()


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--filter rate:>5", "rate:>5%"),
        ("--filter rate:high", "rate:>5%"),
        ("--filter lost:>5", "lost:>5m"),
        ("--filter flakes:>1,000", "flakes:>=3"),
        ("--until soon", "2026-03-01"),
        ("--until 1/2/2026", "more than one day"),
        ("--since 2026-03-05 --until 2026-03-01", "before --since"),
    ],
)
def test_what_is_unclear_is_refused_with_advice(cli, flags, advice):
    cli.add(junit("a.xml", case("a")))
    assert advice in cli("export", *flags.split(), code=2).stderr
