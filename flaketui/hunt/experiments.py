"""The experiments that a model's draft may propose, and the result of running one.

An experiment is data: a kind from this closed set, with bounded values. Decoding it as
`AnyExperiment` is what enforces that, and each kind then builds one of the hunt's conditions.
"""

from collections.abc import Callable
from datetime import date
from typing import Annotated, ClassVar, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta, Struct

from flaketui.hunt.counts import NO_RUNS, Count
from flaketui.runners import conditions
from flaketui.runners.base import Capabilities
from flaketui.runners.conditions import ALONE, AnyCondition, Setup
from flaketui.text import one_line

SHORTEST_DELAY_MS, LONGEST_DELAY_MS = 50, 5000
_TestName = Annotated[str, Meta(min_length=1, max_length=2000)]
_Seed = Annotated[int, Meta(ge=0, lt=2**32)]


class Circumstances(NamedTuple):
    """What is known only once the runner has listed its tests."""

    own_id: str
    id_of: Callable[[str], str]
    capabilities: Capabilities
    day: date


class Experiment(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    capability: ClassVar[str]
    """What a runner's `Capabilities.conditions` must hold for it to run this."""

    def phrase(self) -> str:
        """It follows the words "run the test"."""
        raise NotImplementedError

    def condition(self, given: Circumstances) -> AnyCondition:
        raise NotImplementedError

    def control(self, given: Circumstances) -> Setup:
        return ALONE

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()


class RunAfter(Experiment, frozen=True, tag="after"):
    capability = "order"
    test: _TestName

    def phrase(self) -> str:
        return f"after `{one_line(self.test)}`"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.After((given.id_of(self.test),))


class RunBeside(Experiment, frozen=True, tag="beside"):
    capability = "parallel"
    test: _TestName

    def phrase(self) -> str:
        return f"while `{one_line(self.test)}` runs on another worker"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Beside((given.id_of(self.test),))


class RunTwice(Experiment, frozen=True, tag="repeat"):
    capability = "repeat"

    def phrase(self) -> str:
        return "twice in a row"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.After((given.own_id,))


class DelayRequest(Experiment, frozen=True, tag="delay"):
    capability = "network"
    request: Annotated[str, Meta(pattern=r"^[A-Z]{3,7} [!-~]{1,500}\Z")]
    milliseconds: Annotated[int, Meta(ge=SHORTEST_DELAY_MS, le=LONGEST_DELAY_MS)]

    def phrase(self) -> str:
        return f"with `{self.request}` held back for {self.milliseconds:,} ms"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Delay(self.request, self.milliseconds)


class LoadCpu(Experiment, frozen=True, tag="load"):
    capability = "load"

    def phrase(self) -> str:
        return "on a busy CPU"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Load(given.capabilities.load)


class SetClock(Experiment, frozen=True, tag="clock"):
    """Only the time of day. Code that removes old files or rows could do harm on a far-off date."""

    capability = "clock"
    time: Annotated[str, Meta(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]\Z")]

    def phrase(self) -> str:
        return f"with the clock at {self.time}"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Clock(f"{given.day}T{self.time}:00.000")

    def control(self, given: Circumstances) -> Setup:
        """The control's clock is moved too, in case the test cannot stand a moved clock at all."""
        far_from_it = "00:30" if "09:00" <= self.time <= "15:00" else "12:00"
        return Setup.of(SetClock(far_from_it).condition(given))


class SetZone(Experiment, frozen=True, tag="zone"):
    capability = "clock"
    zone: Literal["UTC", "America/Los_Angeles", "Asia/Tokyo", "Pacific/Kiritimati"]

    def phrase(self) -> str:
        return f"in the time zone {self.zone}"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Zone(self.zone)


class SetSeed(Experiment, frozen=True, tag="seed"):
    capability = "seed"
    seed: _Seed

    def phrase(self) -> str:
        return f"with the random seed {self.seed}"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Seed(self.seed)


class SetHashSeed(Experiment, frozen=True, tag="hash_seed"):
    capability = "hash"
    seed: _Seed

    def phrase(self) -> str:
        return f"with Python's hash seed {self.seed}"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.HashSeed(self.seed)


class ListFolders(Experiment, frozen=True, tag="listing"):
    capability = "listing"
    order: Literal["sorted", "reversed"]

    def phrase(self) -> str:
        return f"with folders listed in {self.order} order"

    def condition(self, given: Circumstances) -> AnyCondition:
        return conditions.Listing(self.order)


AnyExperiment = (
    RunAfter
    | RunBeside
    | RunTwice
    | DelayRequest
    | LoadCpu
    | SetClock
    | SetZone
    | SetSeed
    | SetHashSeed
    | ListFolders
)
KINDS: dict[str, type[Experiment]] = {
    each.__struct_config__.tag: each for each in get_args(AnyExperiment)
}


def read_experiment(given: object) -> Experiment:
    """From decoded JSON. Raises ValueError, with the reason, for anything outside the set."""
    try:
        experiment: Experiment = msgspec.convert(given, AnyExperiment)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValueError(one_line(str(error))[:200]) from None
    return experiment


class ExperimentResult(Struct, frozen=True):
    status: Literal["untested", "confirmed", "refuted"]
    reason: str
    failing: Count = NO_RUNS
    """Under the condition. Only failures with an error from the test's history count."""
    control: Count = NO_RUNS

    def __str__(self) -> str:
        return f"Status: {self.status}. {self.reason}"


NOT_RUN = ExperimentResult("untested", "No experiment has been run.")
