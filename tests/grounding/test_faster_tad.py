import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.families.faster_tad import windows
from pitchspot.families.faster_tad.layers import (
    ProposalMap,
    apply_offsets,
    map_cells,
    offsets_between,
    sample,
    spread_points,
)
from pitchspot.families.faster_tad.loss import NOWHERE, faster_tad_loss
from pitchspot.families.faster_tad.network import FasterTad, FasterTadConfig
from pitchspot.grounding import Moment, Span


def test_the_default_model_gives_120_proposals_from_two_streams():
    torch.manual_seed(0)
    model = FasterTad(FasterTadConfig(("a", "b"), (12, 20))).eval()
    with torch.no_grad():
        found = model(torch.randn(1, 64, 32), torch.randn(1, 32))
    assert found.shared.shape == (1, 256, 100)
    assert found.proposals.shape == (1, 120, 2)
    assert 0 <= found.proposals.min() < found.proposals.max() <= 100


def test_the_map_equals_sampling_each_cell_and_then_projecting():
    torch.manual_seed(0)
    layer, x = ProposalMap(16), torch.randn(2, 16, 100)
    cells = map_cells(x.device)[::37]
    plain = layer.project(sample(x, spread_points(cells.float(), 32, 0.5).expand(2, -1, -1)).flatten(2))
    fast = layer.match(x)[:, :, cells[:, 1] - cells[:, 0] - 1, cells[:, 0]].transpose(1, 2)
    assert torch.allclose(plain, fast, atol=1e-4)


def test_sampling_interpolates_between_step_centres_and_is_zero_outside():
    ramp = torch.arange(100.0).view(1, 1, 100)
    values = sample(ramp, torch.tensor([[[10.5, 11.0, -3.0, 104.0]]])).flatten().tolist()
    assert values == pytest.approx([10, 10.5, 0, 0], abs=1e-4)


def test_the_offsets_that_are_learnt_lead_to_the_target():
    segments, target = torch.tensor([[10.0, 26.0], [14.0, 40.0]]), torch.tensor([[12.0, 30.75]])
    assert torch.allclose(apply_offsets(segments, offsets_between(segments, target)), target)


@pytest.mark.parametrize("targets", [[NOWHERE, NOWHERE], [(0.0, 0.1875), NOWHERE]])
def test_losses_and_gradients_are_finite_for_empty_windows(targets):
    torch.manual_seed(0)
    model = FasterTad(FasterTadConfig(("a", "b"), (4, 4), hidden=16, proposals=8))
    loss = sum(
        faster_tad_loss(model, torch.randn(2, 64, 8), torch.randn(2, 8), torch.tensor(targets)).values()
    )
    loss.backward()
    assert loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_minute_is_seven_windows_and_the_last_ends_at_the_replay():
    ticks = windows.window_ticks(Span(100, 108), 60)
    assert (ticks[:, 0] / 4).tolist() == [40, 48, 56, 64, 72, 80, 84]


@given(st.floats(0.25, 300))
def test_windows_cover_the_search_and_never_reach_into_the_replay(start):
    ticks = windows.window_ticks(Span(start, start + 5), 60)
    assert np.unique(ticks).tolist() == list(range(int(max(0, start - 60) * 4), int(start * 4)))


def test_soft_nms_damps_overlaps_and_leaves_the_rest():
    segments, scores = windows.soft_nms(np.array([[0.0, 3], [1, 4], [10, 13]]), np.array([0.9, 0.8, 0.5]))
    assert segments[:, 0].tolist() == [0, 10, 1]
    assert scores == pytest.approx([0.9, 0.5, 0.8 * np.exp(-0.25 / 0.4)])


def test_the_prior_favours_common_offsets_and_is_flat_without_labels():
    prior, replay = windows.offset_prior([20.2, 20.7, 21.5, 50]), Span(100, 105)
    moments = [Moment(95.0, 0.8), Moment(79.5, 0.5)]
    assert windows.commonest_offset(prior) == 20.5
    assert windows.weigh(moments, replay, prior, 1.0) == [(79.5, 0.5), (95.0, pytest.approx(0.04))]
    assert windows.weigh(moments, replay, windows.offset_prior([]), 1.0) == moments
