"""Conditions that a flake's history shows, and how seldom chance alone gives one."""

from random import Random

import pytest

from flaketui.analysis.conditions import FALSE_ALARMS, CandidateCounts, strongest
from tests.schedules import write_history


@pytest.mark.parametrize(
    ("fails", "kind", "phrase"),
    [
        (lambda met: "test_switch_currency" in met["before"], "after", "after `test_switch_currency`"),
        (lambda met: met["before"][-1:] == ["test_other_3"] or met["random"].random() < 0.02, "after", "right after `test_other_3`"),
        (lambda met: "test_switch_currency" not in met["before"], "without", "unless `test_switch_currency` ran before it"),
        (lambda met: "test_switch_currency" in met["beside"], "beside", "while `test_switch_currency` runs"),
        (lambda met: met["hour"] == 23, "hour", "between 23:00 and 00:00 UTC"),
        (lambda met: met["seed"] == 2, "seed", "with seed 2"),
        (lambda met: met["workers"] == 2 and met["random"].random() < 0.7, "workers", "with 2 workers"),
        (lambda met: met["shard"] == 3, "shard", "in shard 3"),
    ],
    ids=lambda each: each if isinstance(each, str) and " " in each else "",
)  # fmt: skip
def test_the_planted_condition_comes_first(cli, fails, kind, phrase):
    cli.add(write_history(fails, runs=160 if "right" in phrase or kind == "beside" else 40))
    first, *_ = cli.by_title()["test_total"]["conditions"]
    assert (first["kind"], first["text"].partition(": ")[0]) == (kind, f"Fails {phrase}")


def test_a_condition_comes_with_its_counts_in_every_face(cli):
    cli.add(write_history(lambda met: "test_switch_currency" in met["before"], runs=21))
    rows = cli.by_title()
    [condition] = rows["test_total"]["conditions"]
    flakes = rows["test_total"]["flakes"]
    assert condition["test_id"] == rows["test_switch_currency"]["test_id"]
    assert (
        condition["text"]
        == f"Fails after `test_switch_currency`: {flakes} of {flakes}, against 0 of {21 - flakes}."
    )
    assert condition["text"] in cli("export", "tests", "--test", "test_total").stdout
    assert condition["text"] in cli("explain", "test_total", "--facts").stdout


def test_an_environment_key_is_a_condition(cli):
    for python, fails in (
        ("3.11", lambda _: False),
        ("3.12", lambda met: met["random"].random() < 0.6),
    ):
        cli.add(*write_history(fails, runs=20, seed=python).iterdir(), "--env", f"python={python}")
    assert [each["value"] for each in cli.by_title()["test_total"]["conditions"]] == ["python=3.12"]


def test_under_one_random_flake_in_fifty_gets_a_condition(cli):
    victims = [f"test_random_{number}" for number in range(250)]
    cli.add(write_history(lambda met: met["random"].random() < 0.06, runs=60, victims=victims))
    rows = [row for row in cli.rows("tests") if row["flakes"] >= 3]
    assert len(rows) > 150
    assert sum(bool(row["conditions"]) for row in rows) < 0.02 * len(rows)


def test_the_correction_keeps_its_promise_however_many_are_tried():
    random, alarms = Random(1), 0
    for _ in range(600):
        tally = CandidateCounts()
        for _ in range(30):
            tally.add(random.random() < 0.4, [each for each in range(40) if random.random() < 0.5])
        alarms += bool(strongest(tally.varying(), tally.results, FALSE_ALARMS))
    assert alarms / 600 <= FALSE_ALARMS
