import random
from pathlib import Path

from flaketui.times import HOUR, iso
from tests.reports import START, case, history, junit


def test_a_regression_and_its_fix_name_their_commits(cli):
    history({"t": "....xxxx...."}, commits="aabbccddeeff")
    assert [
        (row["kind"], row["rate_before"], row["rate_after"], row["commits"], row["at"])
        for row in cli.rows("changes")
    ] == [
        ("fixed", 1, 0, ["e" * 40], iso(START + 8 * HOUR)),
        ("broke", 0, 1, ["c" * 40], iso(START + 4 * HOUR)),
    ]


def test_git_adds_the_untested_commits_with_their_subjects(cli, git):
    for index, (subject, mark) in enumerate(
        [("A", "."), ("B", "."), ("C", None), ("D", "x"), ("E", "x")]
    ):
        git("commit", "--allow-empty", "-qm", subject)
        if mark:
            cli.add(
                junit("a.xml", case("t", mark), at=START + index * HOUR),
                "--commit",
                git("rev-parse", "HEAD"),
            )
    [row] = cli.rows("changes")
    assert [(each["subject"], each["author"]) for each in row["suspects"]] == [
        ("C", "Test Bot"),
        ("D", "Test Bot"),
    ]
    assert row["commits"] == git("rev-parse", "HEAD~2", "HEAD~1").split()


def test_a_commit_from_a_report_is_never_an_option_to_git(cli, git):
    for index, mark in enumerate("..xx"):
        cli.add(
            junit("a.xml", case("t", mark), at=START + index * HOUR),
            f"--commit=--output=made{index}",
        )
    assert len(cli.rows("changes")) == 1
    assert not list(Path().glob("made*"))


def test_a_rate_that_jumps_is_found_and_a_steady_one_is_not(cli):
    rng = random.Random(5)

    def marks(rate, runs):
        return "".join(rng.choices("~.", [rate, 1 - rate], k=runs))

    steady = {f"steady {n}": marks(0.05, 120) for n in range(30)}
    history(
        {
            "worse": marks(0.1, 70) + "~~" + marks(0.65, 48),
            "better": marks(0.5, 50) + "." * 70,
            **steady,
        }
    )
    rows = cli.by_title("changes")
    assert {title: row["kind"] for title, row in rows.items()} == {
        "worse": "worse",
        "better": "better",
    }
    assert rows["worse"]["rate_before"] < 0.2 < 0.5 < rows["worse"]["rate_after"]
    assert iso(START + 65 * HOUR) <= rows["worse"]["at"] <= iso(START + 75 * HOUR)
    assert rows["worse"]["commits"] == []


def test_much_slower_is_flagged_and_noise_is_not(cli):
    def seconds(title, run):
        return {
            "slower": 4 if run >= 12 else 1,
            "spiky": 9 if run % 7 == 5 else 1,
            "tiny": 0.001 * (1 + run),
        }[title]

    history(dict.fromkeys(["slower", "spiky", "tiny"], "." * 20), seconds=seconds)
    [row] = cli.rows("changes")
    assert (row["title"], row["kind"], row["at"]) == ("slower", "slower", iso(START + 12 * HOUR))
    assert (row["duration_before_ms"], row["duration_after_ms"]) == (1000, 4000)
