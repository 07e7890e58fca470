"""A term list in the form of annotations, told from corpora that only look like one."""

import pytest
from support import ROOT, cli, train_flags
from writers import lines, save


def names(n, form="{}"):
    texts = [(form.format(name := f"Ida Holm{i}"), name) for i in range(n)]
    return [{"text": x, "label": [[x.index(y), x.index(y) + len(y), "PER"]]} for x, y in texts]


PARSED = [x | {"label": [*x["label"], [0, 3, "GIVEN"]]} for x in names(30)]


@pytest.mark.parametrize(
    ("records", "is_list"),
    [
        (names(30), True),
        (names(30, '"{}".\n'), True),
        (names(30) + names(2, "Then {} left."), True),
        (names(3) + names(30, "Then {} left."), False),
        (names(300) + names(20, "Then {} left."), False),
        (names(20) + names(10, "call {}"), False),
        (PARSED, False),
    ],
)
def test_names_without_any_context_are_a_term_list(tmp_path, records, is_list):
    said = cli("promptner", "debug-data", save(tmp_path, lines(records)))
    assert ("one entity and nothing else" in said) == is_list


def test_both_ways_to_train_stop_and_point_to_distill(encoder, tmp_path):
    path, output = save(tmp_path, lines(names(30)), "names.jsonl"), tmp_path / "out"
    said = cli("promptner", "train", path, 0.2, output, "--encoder", encoder, fails=True)
    assert "one entity and nothing else" in said and "spacy promptner distill" in said
    config, flags = ROOT / "configs/splitner_default.cfg", train_flags(path, path, encoder, output)
    with pytest.raises(ValueError, match=r"30 of the 30 training texts.*spacy promptner distill"):
        cli("train", config, *flags)
    assert not (output / "model-best").exists()


def test_a_classifier_of_given_spans_learns_from_bare_names(encoder, tmp_path):
    path, output = save(tmp_path, lines(names(30)), "names.jsonl"), tmp_path / "out"
    flags = train_flags(path, path, encoder, output, steps=2)
    cli("train", ROOT / "configs/splitner_classifier.cfg", *flags)
    assert (output / "model-best").exists()
