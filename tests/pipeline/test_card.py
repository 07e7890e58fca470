"""The README.md that a saved pipeline gets."""

import re
import shutil

import pytest
import spacy
from support import NAMES, PLACES, TEXT, annotate, build, cli, fit, toy_docs
from writers import as_export, save


def card(folder):
    return (folder / "README.md").read_text(encoding="utf-8")


@pytest.mark.xdist_group("commands")
def test_it_has_the_facts_of_training_and_none_of_the_text(toy_model, encoder, capsys):
    text, nlp = card(toy_model), spacy.load(toy_model)
    train = spacy.training.Corpus(toy_model.parent / "corpus/train.spacy")
    gold = [example.reference for example in train(nlp)]
    n_people = sum(span.label_ == "PER" for doc in gold for span in doc.spans["sc"])
    f1 = nlp.meta["performance"]["spans_sc_per_type"]["PER"]["f"]
    assert f"| {len(gold)} texts, {sum(map(len, gold)):,} words |" in text
    assert re.search(rf"\| PER \| {n_people} \| \S+ \| \S+ \| {100 * f1:.1f} \|", text)
    assert f"| Threshold | {nlp.get_pipe('promptner').cfg['threshold']:g} |" in text
    assert "| Encoder | a local model |" in text and encoder not in text
    assert not any(word in text for word in [*NAMES, *PLACES])
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    exec(
        example.replace("PATH_TO_THIS_FOLDER", str(toy_model)).replace("Your text goes here.", TEXT)
    )
    assert "Clara PER" in capsys.readouterr().out


def test_any_save_writes_it_and_a_label_stays_text(form, name, encoder, tmp_path):
    nlp = build(form, encoder)
    fit(nlp, [annotate(nlp, TEXT, (3, 4, "<b>a|b</b>\n[x](y)"))], 0)
    nlp.get_pipe(name).cfg["threshold"] = 0.25
    nlp.to_disk(tmp_path)
    assert r"| \<b\>a\|b\<\/b\> \[x\]\(y\) | 1 |" in card(tmp_path)
    assert "| Threshold | 0.25 |" in card(tmp_path)


def test_tune_renews_it(released, nested_corpus, tmp_path):
    model = shutil.copytree(released("promptner_default"), tmp_path / "model")
    spacy.load(model, config={"components.promptner.threshold": 1.0}).to_disk(model)
    assert "| Threshold | 1 |" in card(model)
    best = re.search(r"the threshold (\S+)", cli("promptner", "tune", model, nested_corpus[1]))[1]
    assert best != "1" and f"| Threshold | {best} |" in card(model)


def test_one_that_the_user_has_edited_stays(encoder, tmp_path):
    train = ["promptner", "train", save(tmp_path, as_export(toy_docs(5))), "none", tmp_path / "out"]
    cli(*train, "--encoder", encoder, "--epochs", 1)
    best = tmp_path / "out/model-best"
    (best / "README.md").write_text(edited := "Ours.\n" + card(best))
    spacy.load(best).to_disk(best)
    cli(*train, "--encoder", encoder, "--epochs", 1, "--overwrite", "--component", "splitner")
    assert card(best) == edited and "## splitner" in card(tmp_path / "out/model-last")
