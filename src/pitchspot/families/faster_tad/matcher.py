"""Slide a replay's play along the live play, at every speed, to give Faster-TAD a view of where they agree.

Another camera, or a mirror, turns all arrows by one unknown linear map. So they are only ever filtered in
time, which keeps that map, and then each of their axes is correlated with each of the other view's.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pitchspot.families.faster_tad.sight import ARROWS, MOVES, NUMBERS
from pitchspot.families.faster_tad.speeds import REACH

HIDDEN = 48
RHYTHMS, RHYTHM_WIDTH = 2, 8  # sets of learned numbers, each of which is correlated as one
PATHS, PATH_WIDTH = 3, 2  # and of filtered arrows
LONGEST_ARROW = 2.5  # players' heights; a longer one is mostly a wrong ball
DESCRIBED = NUMBERS + ARROWS + 2 * MOVES
EVIDENCE = DESCRIBED + 3
NEAR = 3  # looks
NOISE = 2e-3  # of a path's square, below which a fit says nothing
# Each path starts as an arrow and its taps: the ball's and the camera's speeds and turns, and the company.
FIRST_FILTERS = (
    (0, (0, 0.5, 1, 0.5, 0)),
    (0, (-0.5, -0.5, 0, 0.5, 0.5)),
    (1, (0, 0.5, 1, 0.5, 0)),
    (1, (-2, -1, 0, 1, 2)),
    (0, (0.3, 0.3, 0.3, 0.3, 0.3)),
    (4, (0.3, 0.3, 0.3, 0.3, 0.3)),
)
NEVER = -30.0


class Embedded(NamedTuple):
    """Time is the last axis, and the one before it is summed over."""

    seen: Tensor  # (..., 1, 1, looks)
    rhythms: Tensor  # (..., RHYTHMS, RHYTHM_WIDTH, looks)
    trust: Tensor  # (..., 1, PATHS, PATH_WIDTH, looks): how much each look of a path counts
    paths: Tensor  # (..., 2, PATHS, PATH_WIDTH, looks): x and y, times the trust
    squares: Tensor  # (..., 3, PATHS, PATH_WIDTH, looks): xx, yy and xy, times the trust


class Matcher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv1d(DESCRIBED, HIDDEN, 3, padding=1)
        self.later = nn.ModuleList(nn.Conv1d(HIDDEN, HIDDEN, 3, padding=d, dilation=d) for d in (1, 2))
        self.last = nn.Conv1d(HIDDEN, RHYTHMS * RHYTHM_WIDTH + PATHS * PATH_WIDTH, 1)
        self.filters = nn.Conv1d(ARROWS, PATHS * PATH_WIDTH, 5, padding=2, bias=False)
        with torch.no_grad():
            self.filters.weight *= 0.1
            for number, (arrow, taps) in enumerate(FIRST_FILTERS):
                self.filters.weight[number, arrow] = torch.tensor(taps)
        self.judge = nn.Sequential(nn.Linear(3 * RHYTHMS + 11 * PATHS + 1, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, live: Tensor, replays: Tensor) -> Tensor:
        """(B, speeds, looks): the log chance that a replay has that speed, and its middle at that look.

        From `live` of (B, looks, features), and `replays` that are each `at_every_speed`.
        """
        whole, part, looks = self._embed(live[:, None]), self._embed(replays), live.shape[1]
        size, count = 64 * ((looks + 2 * REACH) // 64 + 1), part.seen.sum(-1).clamp(min=1)

        def slid(one: Tensor, other: Tensor) -> Tensor:
            """(B, speeds, ..., looks): the sum of products, with the replay's middle at each look."""
            spectra = torch.fft.rfft(one, size) * torch.fft.rfft(other.flip(-1), size)
            return torch.fft.irfft(spectra.sum(-2), size)[..., REACH : REACH + looks]

        energy = slid(whole.rhythms.square().sum(-2, keepdim=True), part.seen).clamp(min=0) / count + 1e-3
        own_energy = part.rhythms.square().sum((-2, -1))[..., None] / count + 1e-3
        in_rhythm = slid(whole.rhythms, part.rhythms) / count * (energy * own_energy).rsqrt()
        crossed = slid(whole.paths[:, :, :, None], part.paths[:, :, None]).flatten(2, 3)
        fits = _fits(slid(whole.squares, part.trust), slid(whole.trust, part.squares), crossed, count)
        own = torch.cat([own_energy.log() / 4, count.log() - 3], 2).expand(-1, -1, -1, looks)
        measures = torch.cat([in_rhythm, energy.log() / 4, own, *fits], 2)
        logits = self.judge(measures.transpose(2, 3))[..., 0] + in_rhythm.sum(2)
        logits = logits * count[..., 0].sqrt() + NEVER * (1 - whole.seen[:, :, 0, 0])
        return logits.flatten(1).log_softmax(1).view_as(logits)

    def _embed(self, features: Tensor) -> Embedded:
        described, arrows = _described(features.flatten(0, 1))
        seen = described[:, NUMBERS - 1, None]
        hidden = functional.relu(self.first(2 * described - 0.5))
        for layer in self.later:
            hidden = hidden + functional.relu(layer(hidden)) * seen
        rhythms, trust = self.last(hidden).split([RHYTHMS * RHYTHM_WIDTH, PATHS * PATH_WIDTH], 1)
        trust = (trust.sigmoid() * seen).unflatten(1, (1, PATHS, -1))
        paths = self.filters(arrows.flatten(0, 1)).view(len(arrows), 2, *trust.shape[2:])
        squares = torch.cat([paths.square(), paths[:, :1] * paths[:, 1:]], 1)
        parts = (
            seen[:, None],
            (rhythms * seen).unflatten(1, (RHYTHMS, -1)),
            trust,
            trust * paths,
            trust * squares,
        )
        return Embedded(*(one.unflatten(0, features.shape[:2]) for one in parts))


def _fits(live: Tensor, replay: Tensor, crossed: Tensor, count: Tensor) -> list[Tensor]:
    """How large each view's paths are, and how well a linear map of the other view's explains each axis.

    From the sums of each view's xx, yy and xy, and those of the four products across the views.
    """
    (xx, xy, yx, yy), floor = crossed.unbind(2), NOISE * count
    live_x, live_y, own_x, own_y = (
        sums[:, :, axis].clamp(min=0) + floor for sums in (live, replay) for axis in (0, 1)
    )
    turned = xy.square() / (live_x * own_y) + yx.square() / (live_y * own_x)
    fits = [xx.square() / (live_x * own_x), yy * (live_y * own_y).rsqrt(), turned]

    def explain(a: Tensor, b: Tensor, c: Tensor, *axes: tuple[Tensor, Tensor, Tensor]) -> None:
        """Least squares, from a view's xx, yy and xy. An axis is its square and its two products."""
        determinant = torch.maximum(a * b - c.square(), floor.square())
        for size, u, v in axes:
            share = (b * u.square() - 2 * c * u * v + a * v.square()) / (determinant * size)
            fits.extend([(1 - share).clamp(min=1e-3).log() / 2, (size / floor).log() / 3 - 1])

    explain(live_x, live_y, live[:, :, 2], (own_x, xx, yx), (own_y, xy, yy))
    explain(own_x, own_y, replay[:, :, 2], (live_x, xx, xy), (live_y, yx, yy))
    return fits


def evidence(live: Tensor, replays: Tensor, chances: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Faster-TAD's windows at (B, ticks) `places` among the looks, and its mean feature of each replay."""
    here = chances.detach().exp().sum(1, keepdim=True)
    near = functional.avg_pool1d(here, 2 * NEAR + 1, 1, NEAR) * (2 * NEAR + 1)
    rows = torch.cat([_described(live)[0], 4 * here, 4 * near, near.clamp(min=1e-4).log() / 2 + 4.6], 1)
    before = places.long().clamp(0, live.shape[1] - 2)[:, None]
    first, second = (rows.take_along_dim(before + step, 2) for step in (0, 1))
    windows = first.lerp(second, (places[:, None] - before).clamp(0, 1))
    likeliest = chances.logsumexp(2).argmax(1)[:, None, None, None]
    own = _described(replays.take_along_dim(likeliest, 1)[:, 0])[0].sum(2)
    return windows.transpose(1, 2), functional.pad(own / own[:, NUMBERS - 1, None].clamp(min=1), (0, 3))


def _described(features: Tensor) -> tuple[Tensor, Tensor]:
    """(B, `DESCRIBED`, looks) that no turn or mirror changes, and the (B, 2, `ARROWS`, looks) arrows."""
    numbers, arrows = features.transpose(1, 2).split([NUMBERS, 2 * ARROWS], 1)
    arrows = arrows.unflatten(1, (ARROWS, 2)).transpose(1, 2).contiguous()
    arrows = arrows * (1 + arrows.square().sum(1, keepdim=True) / LONGEST_ARROW**2).rsqrt()
    moves = arrows[:, :, :MOVES]
    following = functional.pad(moves[..., 1:], (0, 1))
    lengths = torch.cat([arrows, following - moves, following + moves], 2).square().sum(1).sqrt()
    return torch.cat([numbers, (4 * lengths).log1p() / 2], 1), arrows
