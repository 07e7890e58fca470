"""Exporting a pipeline that has an aim."""

from types import SimpleNamespace

import pytest
import spacy
from support import TEXT, exported, found

from spacy_promptner.core.aims import Aim, Aimed, Standing
from spacy_promptner.exporting import quantising
from spacy_promptner.exporting.comparison import Result, find_loss


@pytest.mark.parametrize(
    ("before", "after", "loss"),
    [
        (0.93, 0.926, None),
        (0.93, 0.92, "1.0 points of recall for PER"),
        (0.99, 0.94, None),  # it keeps its margin
        (0.902, 0.899, "0.3 points of recall for PER"),
        (0.85, 0.848, None),  # the original misses the aim on this data too
        (0.85, 0.8, "5.0 points of recall for PER"),
    ],
)
def test_int8_is_judged_by_the_aim_although_f1_stays(before, after, loss):
    aimed = Aimed(0.5, {}, (Standing("PER", 0.9, 0.93, 0.9, 500, 500),))
    pipe = SimpleNamespace(cfg={"aim": Aim("recall", {"PER": 0.9}), "aimed": aimed})
    results = (Result({}, 0.8, 1, {"PER": recall}) for recall in (before, after))
    assert find_loss(*results, pipe) == loss


@pytest.mark.slow
@pytest.mark.xdist_group("exports")
def test_an_export_has_the_same_thresholds_and_claims_only_what_holds(
    released, nested_corpus, tmp_path, monkeypatch
):
    nlp, model, dev = (
        spacy.load(released("promptner_default")),
        tmp_path / "model",
        nested_corpus[1],
    )
    aimed = Aimed(0.5001, {"LOC": 1.0}, (Standing("PER", 0.8, 1.0, 0.9, 60, 30),))
    settings = {"aim": Aim("recall", {"PER": 0.8}), "aimed": aimed, "threshold": 0.5001}
    nlp.get_pipe("promptner").cfg |= settings
    nlp.to_disk(model)
    monkeypatch.setattr(quantising, "_WEIGHT_STEPS", 0.4)  # which rounds every weight to 0
    output, said = exported(model, dev)
    assert "Recall for PER" in said
    assert "points of recall for PER on this data, so the export is in float32" in said
    assert found(spacy.load(output)(TEXT)) == [("The mayor of Oslo", "PER"), ("Clara", "PER")]
    assert "for PER. It is met" in (output / "README.md").read_text()
    output, said = exported(model, dev, "--precision", "int8")
    assert "the export misses its aim" in said
    assert "It is not known to be met" in (output / "README.md").read_text()
