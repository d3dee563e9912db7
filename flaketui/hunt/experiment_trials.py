"""Runs one experiment against its control, and decides whether that confirms or refutes it."""

from datetime import date

from flaketui.errors import UsageError
from flaketui.hunt import target
from flaketui.hunt.counts import Count
from flaketui.hunt.experiments import Circumstances, DelayRequest, Experiment, ExperimentResult
from flaketui.hunt.searches.clock import ordinary_day
from flaketui.hunt.searches.context import DriftError, SearchContext, SharedLuckError
from flaketui.hunt.session import Session
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.model import full_name
from flaketui.runners.conditions import Setup

_FIRST_RUNS = 3


class NoSuchTestError(UsageError):
    """The command does not run the other test that the experiment names."""


def run_experiment(session: Session, experiment: Experiment) -> ExperimentResult:
    """Whatever keeps the comparison from being a fair one leaves the experiment untested."""
    runner, trials = session.runner, session.trials
    errors = (*session.hints.errors, *session.hints.rare_errors)
    if experiment.capability not in runner.capabilities.conditions:
        return _untested(f"flaketui cannot run a test {experiment.phrase()} with this command.")
    if not errors:
        return _untested("The test's history holds no error to compare a failure with.")

    proposed, longest = experiment, runner.capabilities.longest_delay_ms
    if isinstance(experiment, DelayRequest) and experiment.milliseconds > longest:
        # A delay near the test's own timeout would fail a sound test too.
        experiment = DelayRequest(experiment.request, longest)
    given = Circumstances(
        runner.target.test.test_id, lambda name: _id_of(session, name), runner.capabilities,
        ordinary_day(date.today()),
    )  # fmt: skip
    setup, control = Setup.of(experiment.condition(given)), experiment.control(given)

    trials.expect_seconds(session.hints.mean_seconds)
    try:
        with trials.step("Without the condition"):
            first = Count.of(trials.run([control] * _FIRST_RUNS))
        if not first.runs:
            return _untested("The test is skipped here.")
        if first.always:
            return _untested(f"Here it failed {first} runs even without the condition.")
        trials.wanted_errors = errors
        stands_out = _compare(session, setup, control)
    except OutOfTimeError:
        reason = "The time ran out before the answer was clear."
        return ExperimentResult("untested", reason, trials.count(setup), trials.count(control))
    except DriftError:
        return _untested("The trials left something behind that makes the test fail alone.")

    failing, without = trials.count(setup), trials.count(control)
    counts = (
        f"Run {experiment.phrase()}, it failed {failing} times with the error in its history. "
        f"The control failed {without}."
    )
    if stands_out:
        return ExperimentResult("confirmed", counts, failing, without)
    if doubt := _doubt(trials, proposed, experiment, setup, control):
        return ExperimentResult("untested", f"{counts} {doubt}", failing, without)
    if others := sum(bool(each.message) and not each.failed for each in trials.seen(setup)):
        counts += f" Another error ended {others} of the runs with the condition."
    return ExperimentResult("refuted", counts, failing, without)


def _untested(reason: str) -> ExperimentResult:
    return ExperimentResult("untested", reason)


def _id_of(session: Session, name: str) -> str:
    cases = list(session.runner.cases.values())
    known = session.row.history.tests.values() if session.row else ()
    in_history = (target.same_as(each, cases) for each in known if full_name(each) == name)
    if not (case := target.exactly(name, cases) or next(filter(None, in_history), None)):
        raise NoSuchTestError(f"the test command has no test named {name!r}")
    return case.test.test_id


def _compare(session: Session, setup: Setup, control: Setup) -> bool:
    """Like a hunt, it isolates the trials better and starts again if they affect each other."""
    trials = session.trials
    while True:
        trials.forget()
        try:
            return SearchContext(trials, session.hints).compare(setup, control) is not None
        except SharedLuckError:
            session.runner.batches = False
        except DriftError:
            if trials.resets_files:
                raise
            trials.resets_files = True
            trials.reset_files()


def _doubt(
    trials: TrialRunner, proposed: Experiment, ran: Experiment, setup: Setup, control: Setup
) -> str | None:
    """Why finding no difference does not refute the experiment, if it does not."""
    if not trials.count(setup).runs:
        return "The test was never reached under the condition."
    if trials.count(control).rate > 0.5:
        return "That is too often for a difference to show."
    if isinstance(ran, DelayRequest):
        if not any(ran.request in each.requests for each in trials.seen(setup)):
            return "The page never made that request here."
        if ran != proposed:
            return "The proposed delay is longer, and too near the test's timeout to be fair."
    return None
