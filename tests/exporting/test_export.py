"""An export behaves like the original."""

import os
import pickle
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import spacy
from support import (
    DEFAULTS,
    EXPECTED,
    TEXT,
    cli,
    every_form,
    examples_of,
    exported,
    found,
    offsets,
    toy_docs,
)

from spacy_promptner.exporting import quantising
from spacy_promptner.util import extras

NO_MODEL = ["promptner", "export", "a", "b", "--dev", "c"]
FLOAT32 = ("--precision", "float32")


@pytest.mark.slow
@pytest.mark.xdist_group("exports")
class TestExported:
    def test_both_scores_and_speeds_are_printed_and_the_card_has_its_own(self, export):
        rows = re.findall(r"^(Original|int8|float32) +([\d.]+) +[\d,]+$", export[1], re.MULTILINE)
        assert [name for name, f1 in rows if float(f1) > 95] == ["Original", "int8"]
        card = (export[0] / "README.md").read_text()
        assert "Runtime in | int8 |" in card and f" {rows[1][1]} |" in card

    @pytest.mark.parametrize(("flags", "gap"), [((), 0.05), (FLOAT32, 1e-4)])
    def test_it_finds_the_same_spans_in_any_shape_of_batch(self, nlp, trained, corpus, flags, gap):
        texts = [doc.text for doc in toy_docs(70, seed=5)]
        texts[20:] = ["", " \n", "Oslo", " ".join(texts), "x" * 5000 + ". " + TEXT, "Ada [SEP]"]
        copy = spacy.load(exported(trained, corpus[1], *flags)[0])
        for docs in (copy.pipe(texts), map(copy, texts)):
            for doc, original in zip(docs, nlp.pipe(texts), strict=True):
                assert offsets(doc) == offsets(original)
                scores = [each.spans["sc"].attrs["scores"] for each in (doc, original)]
                numpy.testing.assert_allclose(*scores, atol=gap)

    def test_it_falls_back_to_float32_if_int8_costs_accuracy(self, trained, corpus, monkeypatch):
        monkeypatch.setattr(quantising, "_WEIGHT_STEPS", 0.4)  # which rounds every weight to 0
        output, said = exported(trained, corpus[1], "--precision", "auto")
        assert "int8 loses over 0.5 F1 on this data, so the export is in float32" in said
        assert found(spacy.load(output)(TEXT)) == EXPECTED
        assert "Runtime in | float32 |" in (output / "README.md").read_text()

    def test_a_cut_graph_names_its_file(self, export, name, tmp_path):
        file = shutil.copytree(export[0], tmp_path / "cut") / name / "model"
        file.write_bytes(file.read_bytes()[:-9000])
        with pytest.raises(ValueError, match=re.escape(f"Cannot load {file}")):
            spacy.load(tmp_path / "cut")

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
        # To see what a command had set, before it gives the caller's environment back
        monkeypatch.setattr("spacy_promptner.util.process._restore_environment", lambda _: None)
        for step in (lambda: spacy.load(export[0]), lambda: cli(*NO_MODEL, fails=True)):
            monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
            step()
            assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

    def test_a_missing_extra_gives_its_command(self, export, monkeypatch):
        monkeypatch.setattr(extras, "find_spec", lambda name: None if "onnx" in name else name)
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
