"""The parts of a hunt that run nothing."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.hunt.bisect_model import BisectionModel, weights_from
from flaketui.hunt.counts import (
    Count,
    chance_of_passing,
    fisher_p_value,
    passes_needed,
    repeats_to_fail,
)
from flaketui.hunt.searches import shrinking
from flaketui.runners.playwright import project_among

TESTS = tuple(f"t{number:02}" for number in range(50))


@given(st.sets(st.sampled_from(TESTS), min_size=1, max_size=4))
def test_shrinking_finds_exactly_the_culprits_in_order(culprits):
    assert shrinking.minimal(TESTS, culprits.issubset) == tuple(sorted(culprits))


@given(st.sampled_from(TESTS))
def test_one_culprit_among_fifty_takes_two_launches(culprit):
    launches = []

    def first_hit(parts):
        launches.append(parts)
        return next((at for at, part in enumerate(parts) if culprit in part), None)

    assert (shrinking.single(TESTS, first_hit, 8), len(launches)) == ((culprit,), 2)


def test_the_p_value_is_that_of_fishers_exact_test():
    assert fisher_p_value(Count(3, 4), Count(1, 4)) == pytest.approx(
        17 / 70
    )  # The lady tasting tea.


def test_a_rarer_failure_takes_more_runs_to_show_or_to_rule_out():
    counts = [Count(18, 20), Count(5, 20), Count(5, 200)]
    needed = [passes_needed(each, 0.001, 10_000) for each in counts]
    assert needed == sorted(set(needed))
    for count, runs in zip(counts, needed, strict=True):
        assert chance_of_passing(count, runs) <= 0.001 < chance_of_passing(count, runs - 1)
        assert (1 - count.rate) ** repeats_to_fail(count) < 0.05


def bisected(chooser, rate_at, weights, known):
    model, runs = BisectionModel(weights, known), 0
    while max(model.chances) < 0.97 and runs < 1000:
        commit, _ = model.most_informative(())
        model.observe(commit, chooser.random() < rate_at(commit))
        runs += 1
    return model.chances.index(max(model.chances)), runs


@pytest.mark.parametrize(("early", "late"), [(0, 1), (0, 0.3), (0.05, 0.6), (0.5, 0.5)])
def test_bisection_names_the_commit_or_none(early, late):
    chooser, right = random.Random(0), 0
    for culprit in chooser.choices(range(1, 65), k=20):
        named, _ = bisected(
            chooser, lambda at, since=culprit: late if at >= since else early,
            [1] * 64, Count(round(late * 20), 20),
        )  # fmt: skip
        right += named == (culprit if late > early else 0)
    assert right >= 18


def test_history_shortens_a_bisection_and_cannot_mislead_it():
    weights = weights_from([Count(2 * (at >= 40), 10) for at in range(65)])
    (_, blind), (named, informed), (despite, _) = (
        bisected(random.Random(0), lambda at, since=culprit: at >= since, prior, Count(10, 10))
        for culprit, prior in ((40, [1] * 64), (40, weights), (9, weights))
    )
    assert (named, despite, informed < blind) == (40, 9, True)


@pytest.mark.parametrize("stored", ["web/mobile", "shop/web/mobile"])
def test_a_playwright_project_may_have_a_slash_in_its_name(stored):
    assert project_among(["desktop", "mobile", "web/mobile"], [stored]) == "web/mobile"
