"""Texts without a span."""

import random

import pytest
from spacy.tokens import Doc, DocBin
from support import ROOT, cli, read_jsonl
from writers import NLP, brat, columns, doccano, lines, prodigy, save

EXPORT = read_jsonl(ROOT / "docs/tutorial/export.jsonl")


def half_finished(emptied):
    return lines(x | {"label": []} if i in emptied else x for i, x in enumerate(EXPORT[:150]))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_emptied", [50, 100])
def test_unannotated_texts_anywhere_in_a_file_stop_the_reading(read, seed, n_emptied):
    with pytest.raises(ValueError, match=r"corpus, line \d+: .* entities in the others.*--empty"):
        read(half_finished(random.Random(seed).sample(range(150), n_emptied)))


def in_brat(records):
    return {name.zfill(7): text for name, text in brat(records).items()}


@pytest.mark.parametrize("write", [doccano, columns, in_brat])
def test_a_long_run_of_them_does_so_whatever_their_words(read, write):
    records = [
        ([f"w{i}", f"x{i}"], [(0, 1, "X")] * (i < 20)) for i in range(100) if i % 10 or not i
    ]
    with pytest.raises(ValueError, match=r"texts in a row have no span.*--empty skip"):
        read(write(records))


def test_the_flag_settles_it(read):
    content, n_annotated = half_finished(range(50, 150)), sum(bool(x["label"]) for x in EXPORT[:50])
    assert len(read(content, empty="keep")[0]) == 150
    mentions, log = read(content, empty="skip")
    assert len(mentions) == n_annotated
    assert f"texts without a span, by --empty skip ({150 - n_annotated})" in log


def test_true_negatives_are_kept(read):
    rng = random.Random(0)
    negatives = [{"text": f"It rained for {i} days.", "label": []} for i in range(300)]
    records = rng.sample(EXPORT + negatives, len(EXPORT) + 300)
    assert len(read(lines(records))[0]) == len(records)


def test_texts_that_a_person_accepted_are_negatives(read):
    records = [(["Ada", f"w{i}"], [(0, 1, "PER")] * (i < 20)) for i in range(60)]
    assert len(read(prodigy(records))[0]) == 60


def test_a_doc_whose_entities_were_never_set_is_unannotated(tmp_path):
    tags = [["B-PER"], ["O"], None]
    DocBin(docs=[Doc(NLP.vocab, ["Ada"], ents=x) for x in tags]).to_disk(tmp_path / "a.spacy")
    cli("promptner", "convert", tmp_path / "a.spacy", tmp_path / "b.spacy")
    docs = DocBin().from_disk(tmp_path / "b.spacy").get_docs(NLP.vocab)
    assert ["sc" in doc.spans for doc in docs] == [True, True, False]


@pytest.mark.xdist_group("commands")
@pytest.mark.parametrize(
    "command",
    [
        "convert DATA out.spacy",
        "sample DATA out.spacy --shots 1",
        "debug-data DATA",
        "train DATA 0.2 out",
        "train DATA none out",
        "init-config out.cfg --train DATA",
        "report MODEL DATA",
        "tune MODEL DATA",
        "export MODEL out --dev DATA",
    ],
)
def test_every_command_stops_at_it(toy_model, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    names = {"DATA": save(tmp_path, half_finished(range(50, 150))), "MODEL": toy_model}
    arguments = [names.get(word, word) for word in command.split()]
    assert "--empty skip" in cli("promptner", *arguments, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_a_docbin_whose_script_set_the_ents_of_every_doc_is_judged_too(read):
    docs = [
        Doc(NLP.vocab, [f"w{i}", "left"], ents=["B-X" if i < 20 else "O", "O"]) for i in range(90)
    ]
    with pytest.raises(ValueError, match=r"doc 21: 70 texts in a row.*--empty"):
        read(DocBin(docs=docs).to_bytes())
    assert len(read(DocBin(docs=docs).to_bytes(), empty="skip")[0]) == 20


def test_a_record_without_its_label_field_needs_the_flag(read):
    content = lines([EXPORT[0], {"text": "Nobody read this."}])
    with pytest.raises(ValueError, match=r"line 2.*--empty skip"):
        read(content)
    assert len(read(content, empty="skip")[0]) == 1
