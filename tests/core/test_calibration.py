import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.calibration import Calibration
from spacy_promptner.evaluation.reliability import reliability
from spacy_promptner.evaluation.tuning import fit_calibration

lines = st.builds(Calibration, st.floats(0.1, 4), st.floats(-4, 4))


def test_a_known_distortion_is_recovered():
    rng = numpy.random.default_rng(0)
    scores = rng.uniform(0.1, 0.999, 20_000)
    odds = 0.5 * numpy.sqrt(scores / (1 - scores))
    right = rng.random(len(scores)) < odds / (1 + odds)
    calibration = fit_calibration(scores, right)
    assert calibration == pytest.approx((0.5, numpy.log(0.5)), abs=0.04)
    assert reliability(scores, right)["calibration_error"] > 0.15
    assert reliability(calibration.apply(scores), right)["calibration_error"] < 0.02


@pytest.mark.parametrize("right", [[], [True], [False], [True, True, True], [True, False, True]])
def test_a_handful_of_spans_moves_the_scores_little(right):
    calibration = fit_calibration([0.6, 0.7, 0.8][: len(right)], right)
    assert calibration.apply(numpy.float32([0.7])) == pytest.approx(0.7, abs=0.08)


def test_the_order_holds_even_where_high_scores_are_the_wrong_ones():
    calibration = fit_calibration([0.2, 0.9] * 500, [True, False] * 500)
    low, high = calibration.apply(numpy.float32([0.2, 0.9]))
    assert low < high


@given(lines, st.lists(st.floats(0, 1, width=32)))
def test_scores_keep_their_order_and_their_zeros(calibration, scores):
    scores = numpy.sort(numpy.float32(scores))
    scaled = calibration.apply(scores)
    assert (numpy.diff(scaled) >= 0).all()
    assert (scaled <= 1).all()
    assert ((scaled > 0) == (scores > 0)).all()


@given(lines, lines, st.floats(0.25, 0.75))
def test_a_threshold_moves_with_the_scores(source, target, score):
    before, after = (float(line.apply(numpy.float32(score))) for line in (source, target))
    assert target.carry(before, source) == pytest.approx(after, abs=0.01)
    assert (target.carry(0, source), target.carry(1, source)) == (0, 1)


def test_the_calibration_error_weighs_each_tenth_by_its_spans():
    result = reliability([1.0, 0.9, 0.95, 0.55], [True, True, False, True])
    assert list(result["by_score"]) == ["0.5-0.6", "0.9-1"]
    assert result["calibration_error"] == pytest.approx((3 * (0.95 - 2 / 3) + 0.45) / 4)
    assert reliability([], []) == {"by_score": {}, "calibration_error": 0}
