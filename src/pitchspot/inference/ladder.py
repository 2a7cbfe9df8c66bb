"""Which effort a run starts from, and which others its budget may choose."""

from pitchspot.errors import UsageError
from pitchspot.inference.hardware import chosen
from pitchspot.inference.presets import Effort


def asked_effort(effort: str | None, exact: bool) -> str | None:
    asked = effort and chosen(Effort, effort)
    if exact and asked not in (None, Effort.exact):
        raise UsageError(f"--exact and --effort {asked} contradict each other; give one of them")
    return Effort.exact if exact else asked


def choose_ladder(costs: dict[str, float], asked: str | None, default: str) -> tuple[str, dict[str, float]]:
    """The effort to use, and a budget's choices: none above one asked for, and none below `exact`.

    An effort that saves these weights no time over the one before it is the same work, and is left out.
    """
    effort = str(asked or default)
    if costs[effort] == costs[Effort.exact]:
        effort = str(Effort.exact)
    names = list(costs)[list(costs).index(effort) if asked else 0 :]
    return effort, _distinct(
        {name: costs[name] for name in (names[:1] if asked == Effort.exact else names)}, effort
    )


def _distinct(costs: dict[str, float], preferred: str) -> dict[str, float]:
    named = {cost: name for name, cost in reversed(costs.items())} | {costs[preferred]: preferred}
    return {name: cost for name, cost in costs.items() if named[cost] == name}
