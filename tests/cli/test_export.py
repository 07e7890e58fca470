"""The int8 pipeline behaves like the original."""

import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy
import pytest
import spacy
from support import DEFAULTS, EXPECTED, TEXT, cli, every_form, examples_of, found, offsets, toy_docs

from spacy_promptner.util import extras

NO_MODEL = ["promptner", "export", "a", "b", "--dev", "c"]
exportable = pytest.mark.parametrize(
    "form", [pytest.param(f, marks=pytest.mark.xdist_group(f)) for f in DEFAULTS]
)


@pytest.fixture
def export(trained, corpus):
    return exported(trained, corpus[1])


@cache
def exported(model, dev):
    output = model.with_name(f"{model.name}_int8")
    return output, cli("promptner", "export", model, output, "--dev", dev)


@exportable
class TestExported:
    def test_both_scores_and_speeds_are_printed(self, export):
        rows = re.findall(r"^(Original|int8) +([\d.]+) +[\d,]+$", export[1], re.MULTILINE)
        assert [name for name, f1 in rows if float(f1) > 95] == ["Original", "int8"]

    def test_it_finds_the_same_spans_in_any_shape_of_batch(self, nlp, export):
        texts = [doc.text for doc in toy_docs(20, seed=5)]
        texts += ["", " \n", "Oslo", " ".join(texts), "x" * 5000 + ". " + TEXT]
        exported = spacy.load(export[0])
        for docs in (exported.pipe(texts), map(exported, texts)):
            for doc, original in zip(docs, nlp.pipe(texts), strict=True):
                assert offsets(doc) == offsets(original)
                scores = [each.spans["sc"].attrs["scores"] for each in (doc, original)]
                numpy.testing.assert_allclose(*scores, atol=0.05)

    def test_it_takes_settings_and_is_saved_pickled_and_shared(self, export, name, tmp_path):
        nlp = spacy.load(export[0], config={"components": {name: {"set_ents": True}}})
        assert len(nlp(TEXT).ents) == 2
        nlp.to_disk(tmp_path)
        for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
            with ThreadPoolExecutor(4) as pool:
                assert list(map(found, pool.map(copy, [TEXT] * 8))) == [EXPECTED] * 8

    def test_it_cannot_be_trained_or_exported_again(self, export, corpus, tmp_path):
        nlp = spacy.load(export[0])
        with pytest.raises(ValueError, match="cannot be trained"):
            nlp.update(examples_of(nlp, toy_docs(2)))
        train = ["promptner", "train", *corpus, tmp_path, "--from", export[0]]
        assert "cannot be trained" in cli(*train, fails=True)
        again = ["promptner", "export", export[0], tmp_path, "--dev", corpus[1]]
        assert "exported already" in cli(*again, fails=True)

    def test_nothing_is_overwritten_unasked(self, trained, export, corpus, tmp_path):
        (tmp_path / "notes.txt").touch()
        refusals = {trained: "would change", tmp_path: "is no pipeline", export[0]: "--overwrite"}
        for output, message in refusals.items():
            assert message in cli(
                "promptner", "export", trained, output, "--dev", corpus[1], fails=True
            )

    def test_onnx_runtime_is_told_to_report_nothing(self, export, monkeypatch):
        for step in (lambda: spacy.load(export[0]), lambda: cli(*NO_MODEL, fails=True)):
            monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
            step()
            assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

    def test_a_missing_extra_gives_its_command(self, export, monkeypatch):
        monkeypatch.setattr(extras, "find_spec", lambda name: None)
        command = 'pip install "spacy-promptner[onnx]"'
        assert command in cli(*NO_MODEL, fails=True)
        with pytest.raises(ImportError, match=re.escape(command)):
            spacy.load(export[0])

    def test_two_processes_work_after_the_parent_has_predicted(self, export, two_threads):
        nlp = spacy.load(export[0])
        docs = [nlp(TEXT), *nlp.pipe([TEXT] * 4, n_process=2, batch_size=1)]
        assert list(map(found, docs)) == [EXPECTED] * 5


@every_form
def test_the_form_is_checked_before_the_data_is_read(form, trained, tmp_path):
    arguments = [trained, tmp_path / "out", "--dev", tmp_path / "missing.spacy"]
    output = cli("promptner", "export", *arguments, fails=True)
    assert ("missing.spacy" if form in DEFAULTS else "cannot be exported") in output
    assert not any(tmp_path.iterdir())
