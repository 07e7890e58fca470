"""What each kind of teacher says of a text."""

import json
import shutil

import pytest
import spacy
import torch
from simulated_gpu import simulated_gpu
from support import EXPECTED, TEXT, cli
from transformers import AutoConfig, AutoModelForTokenClassification, BertForTokenClassification
from writers import lines, save

from spacy_promptner.core.entities import Entity
from spacy_promptner.data.options import ReadOptions
from spacy_promptner.distillation.interface import Labelled
from spacy_promptner.distillation.renaming import RenamedTeacher, Renaming
from spacy_promptner.distillation.teachers import load_teacher


def teacher_of(name, key=None, sample=(), **flags):
    return load_teacher(str(name), key, "en", iter(sample), Renaming(ReadOptions(**flags)))


def said(teacher, text):
    (labelled,) = teacher.label([text])
    return sorted((text[start:end], label) for start, end, label, _ in labelled.entities)


@pytest.mark.parametrize("name", ["splitner_default", "promptner_export", "added_label"])
def test_a_pipeline_of_ours_also_scores_what_it_nearly_returned(released, name):
    teacher = teacher_of(released(name))
    assert set(EXPECTED) <= set(said(teacher, TEXT))
    teacher.nlp.pipeline[-1][1].cfg["threshold"] = 1.0
    (labelled,) = teacher.label([TEXT])
    assert not labelled.entities and labelled.scores[26, 31, "PER", ()] > 0.5


def test_of_several_span_groups_one_must_be_named(tmp_path):
    nlp = spacy.blank("en")
    for key, word in {"people": "Clara", "places": "Oslo"}.items():
        ruler = nlp.add_pipe("span_ruler", key, config={"spans_key": key})
        ruler.add_patterns([{"label": key, "pattern": word}])
    nlp.to_disk(tmp_path)
    with pytest.raises(ValueError, match=r"one of \['people', 'places'\] with --teacher-key"):
        teacher_of(tmp_path)
    assert said(teacher_of(tmp_path, "places"), TEXT) == [("Oslo", "places")]


@pytest.fixture
def classifier(encoder, tmp_path):
    """Make a token classifier that gives each of some words a tag, by its input vector alone."""
    tags = {"the": "O", "ada": "B-PER", "boris": "I-PER", "oslo": "S-LOC", "lima": "LOC"}
    folder = shutil.copytree(encoder, tmp_path / "classifier")
    vocab = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    config = AutoConfig.from_pretrained(folder, id2label=dict(enumerate(tags.values())))
    config.num_hidden_layers, config.max_position_embeddings = 0, 32
    model = AutoModelForTokenClassification.from_config(config).requires_grad_(False)
    inputs, units = model.bert.embeddings, torch.eye(config.hidden_size)
    inputs.position_embeddings.weight.zero_()
    inputs.token_type_embeddings.weight.zero_()
    inputs.word_embeddings.weight[:] = units[0]
    inputs.word_embeddings.weight[[vocab[word] for word in tags]] = units[: len(tags)]
    model.classifier.weight[:] = units[: len(tags)]
    model.save_pretrained(folder)
    return folder


def test_a_token_classifier_is_read_in_any_scheme_and_past_its_length(classifier):
    teacher = teacher_of(classifier)
    expected = [("Ada", "PER"), ("Ada Boris", "PER"), ("Lima Lima", "LOC"), *[("Oslo", "LOC")] * 2]
    assert teacher.labels == ["LOC", "PER"]
    assert said(teacher, "Ada Ada Boris met " + "the " * 70 + "Oslo Oslo, Lima Lima") == expected


def retag(classifier, tags, field="id2label"):
    """Name the tags of "the", "ada", "boris", "oslo" and "lima"."""
    config = json.loads((classifier / "config.json").read_text())
    config["id2label"] = {i: f"LABEL_{i}" for i in range(5)}
    config["label2id"] = {f"LABEL_{i}": i for i in range(5)}
    pairs = list(enumerate(tags.split()))
    config[field] = dict(pairs) if field == "id2label" else {tag: i for i, tag in pairs}
    (classifier / "config.json").write_text(json.dumps(config))
    return classifier


TAGGED = "Ada Ada Boris the Oslo Lima"
APART = [("Ada", "PER"), ("Ada Boris", "PER"), ("Oslo Lima", "LOC")]
NUMBERED = "LABEL_0 LABEL_1 LABEL_2 LABEL_3 LABEL_4"


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("O PER-B PER-I LOC-B LOC-I", APART),
        ("O PER_B PER_E LOC_B LOC_L", APART),
        ("o b-PER i-PER b-LOC i-LOC", APART),
        ("O B I B E", [(text, "ENTITY") for text, _ in APART]),
        ("O PER-I PER-I O LOC-I", [("Ada Ada Boris", "PER"), ("Lima", "LOC")]),
        ("O O TYPE_A TYPE_B E-MAIL", [("Boris", "TYPE_A"), ("Lima", "E-MAIL"), ("Oslo", "TYPE_B")]),
        ("O O O B-TYPE_B I-TYPE_B", [("Oslo Lima", "TYPE_B")]),
    ],
)
def test_a_tag_may_say_its_place_before_or_after_its_label(classifier, tags, expected):
    teacher = teacher_of(retag(classifier, tags))
    assert said(teacher, TAGGED) == expected
    assert teacher.labels == sorted({label for _, label in expected})


def test_numbered_tags_need_names(classifier):
    assert (
        said(teacher_of(retag(classifier, "O B-PER I-PER B-LOC I-LOC", "label2id")), TAGGED)
        == APART
    )
    retag(classifier, NUMBERED)
    with pytest.raises(ValueError, match=r"its tags LABEL_1, LABEL_3, LABEL_4 mean.*--map"):
        teacher_of(classifier, map="LABEL_0=O,LABEL_2=I-PER")
    with pytest.raises(ValueError, match=r"--map names LABEL_5, and .* has no such tag"):
        teacher_of(classifier, map="LABEL_5=O")
    flags = {"map": "LABEL_3=LOC,LABEL_4=LOC", "labels": "LOC"}
    assert said(renamed(teacher_of(classifier, **flags), **flags), TAGGED) == APART[2:]


def test_tags_that_are_named_anew_are_labelled_anew(classifier, encoder, tmp_path):
    texts = save(tmp_path, lines({"text": f"{TAGGED} {n}"} for n in range(9)), "raw.jsonl")
    command = ["distill", retag(classifier, NUMBERED), texts, tmp_path / "out", "--overwrite"]
    command += ["--encoder", encoder, "--training.max_steps", 1, "--map"]
    for last in "LOC", "CITY":
        names = f"LABEL_0=O,LABEL_1=B-PER,LABEL_2=I-PER,LABEL_3=B-{last},LABEL_4=I-{last}"
        cli("promptner", *command, names)
        assert spacy.load(tmp_path / "out/model-best").pipe_labels["promptner"] == [last, "PER"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="test_gpu.py has a real one")
def test_a_token_classifier_reads_more_texts_at_once_on_a_gpu(classifier, monkeypatch):
    sizes, forward = [], BertForTokenClassification.forward

    def watched(self, **inputs):
        sizes.append(len(inputs["input_ids"]))
        return forward(self, **inputs)

    monkeypatch.setattr(BertForTokenClassification, "forward", watched)
    texts = ["Ada Boris met the Oslo"] * 130
    expected = [x.entities for x in teacher_of(classifier).label(texts)]
    with simulated_gpu():
        assert [x.entities for x in teacher_of(classifier).label(texts)] == expected
    assert sizes == [16] * 8 + [2, 128, 2]


def renamed(teacher, **flags):
    return RenamedTeacher(teacher, Renaming(ReadOptions(**flags)))


def test_a_token_classifiers_labels_are_renamed_and_chosen(classifier):
    teacher = renamed(teacher_of(classifier), map="PER=LOC,LOC=CITY", labels="LOC")
    (labelled,) = teacher.label(["Ada met Oslo"])
    assert teacher.labels == ["LOC"]
    assert labelled.entities == list(labelled.scores) == [Entity(0, 3, "LOC")]


def test_a_term_under_two_labels_is_sure_once_merged_and_stays_under_either(tmp_path):
    terms = teacher_of(save(tmp_path, "term,label\nOslo,CITY\nOslo,PORT\nAda,PER", "terms.csv"))
    for flags, label, score in ({"map": "PORT=CITY"}, "CITY", 1), ({"labels": "PORT"}, "PORT", 0.5):
        (labelled,) = renamed(terms, **flags).label(["to Oslo"])
        assert labelled.entities == [Entity(3, 7, label)]
        assert labelled.scores == {Entity(3, 7, label): score}


@pytest.mark.parametrize(("scores", "merged"), [((0.5, 0.25), 0.75), ((0.9, 0.8), 0.9)])
def test_merged_labels_add_their_scores_only_if_they_share_a_probability(scores, merged):
    old = [Entity(0, 4, "GPE"), Entity(0, 4, "LOC")]
    renaming = Renaming(ReadOptions(map="GPE=LOC"))
    given = Labelled(old, dict(zip(old, scores, strict=True)), [(5, 9)])
    assert renaming.answer(given) == Labelled(old[1:], {old[1]: merged}, [(5, 9)])
    assert renaming.answer(Labelled(old)) == Labelled(old[1:])


def test_a_term_that_would_hold_the_tokenizer_up_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3: the term is past a limit, with too many colons"):
        teacher_of(save(tmp_path, f"term,label\nAda,PER\n{'a:' * 20_000},PER", "terms.csv"))


def test_remote_code_and_a_bare_encoder_are_refused(classifier, encoder):
    with pytest.raises(ValueError, match="it is no token classifier"):
        teacher_of(encoder)
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (classifier / "config.json").write_text(json.dumps(config))
    (classifier / "own.py").write_text("raise SystemExit")
    with pytest.raises(ValueError, match="needs remote code"):
        teacher_of(classifier)


@pytest.mark.parametrize(
    "table",
    [
        "New York\tLOC\nYork\tLOC\naspirin\tDRUG\n",
        "\ufeffTerm;Label\r\nNew York;LOC\r\n;\r\n\r\nYork ; LOC\r\naspirin;DRUG",
        'My terms, 2026\n\nLABEL,note,TERM\nLOC,"a city, large",New York\nLOC,,York\nDRUG,,aspirin',
        "keyword,Entity Types\nNew\xa0 York,LOC\nYork,LOC\naspirin,DRUG",
        "word|entity\nNew York|LOC\nYork|LOC\naspirin|DRUG",
        "My terms\nLOC,New York\nLOC,York\nDRUG,aspirin\n",
    ],
)
def test_a_table_of_terms_is_read_as_people_save_it(table, tmp_path):
    teacher = teacher_of(save(tmp_path, table, "terms.txt"))
    expected = [("Aspirin", "DRUG"), ("New York", "LOC"), ("YORK", "LOC")]
    assert said(teacher, "Aspirin in New York, YORK and york") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Oslo,LOC\nLima\n", "line 2: 'Lima' is not a term and its label"),
        ("Oslo,LOC\nParis, Texas,LOC\n", "line 2: it has 3 columns"),
        ("term,label\n1,2-diol,CHEM\n", "line 2: it has 3 columns"),
        ("Paris;LOC\nOslo,LOC\nLima,LOC\n", "line 1: 'Paris;LOC' is not a term"),
        ("aspirin\nibuprofen\nvitamin D, oral\n", "line 2: 'ibuprofen' is not a term"),
        ("Begriff;Art\nOslo;LOC\nLima;LOC\n", "line 1: it may be a header"),
        ("".join(f"Ada{i},Oslo{i}\n" for i in range(9)), "few of its rows share a label"),
        ('{"label": "LOC", "pattern": [{"pos": "PROPN"}]}', "the pattern needs POS"),
        ("\n", "it has no term"),
        ('{"label": "LOC"}\n', "this is no pattern"),
    ],
)
def test_a_list_that_is_unclear_names_its_line(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        teacher_of(save(tmp_path, content, "terms.txt"))


def test_a_word_that_is_like_the_terms_is_no_sure_negative(tmp_path):
    patterns = [
        {"label": "PER", "pattern": "Ada"},
        {"label": "LOC", "pattern": [{"LOWER": "oslo"}]},
    ]
    texts = [
        "The man met Ada and Boris in the rain.",
        "The day in Oslo was the end.",
        "Ada Quill left",
    ]
    teacher = teacher_of(save(tmp_path, lines(patterns), "terms.jsonl"), sample=texts)
    answers = teacher.label(texts)
    unsure = [[text[a:b] for a, b in x.unsure] for text, x in zip(texts, answers, strict=True)]
    assert unsure == [["Boris"], [], ["Ada", "Quill"]]
    assert [len(x.scores) for x in answers] == [1, 1, 0]
