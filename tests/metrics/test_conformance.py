import json

import pytest

from pitchspot.formats import read_events, read_labels
from pitchspot.metrics import evaluate


@pytest.mark.parametrize("metric", ["dfl", "ball", "team", "tight", "loose"])
def test_every_case_matches_the_organisers_code(shared, metric):
    cases = sorted((shared / "conformance" / metric).iterdir())
    assert cases
    for case in cases:
        suffix = ".csv" if metric == "dfl" else ""
        labels, predictions = read_labels(case / f"truth{suffix}"), read_events(case / f"predictions{suffix}")
        result, expected = (
            evaluate(labels, predictions, metric),
            json.loads((case / "expected.json").read_text()),
        )
        assert result.per_class == pytest.approx(expected["per_class"], abs=1e-9), case.name
        assert result.score == pytest.approx(expected["score"], abs=1e-9), case.name
