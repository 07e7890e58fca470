"""Formats whose offsets count tokens, other than column files, and GENIA's XML."""

import json

import pytest
from writers import lines, spert

NUMBERED = lines([{"tokens": ["Ada", "Byron", "left"], "ner_tags": [1, 2, 0]}])
NAMES = ["O", "B-PER", "I-PER"]
FEATURES = {"features": {"ner_tags": {"feature": {"names": NAMES}}}}


@pytest.mark.parametrize(
    "names",
    [
        {"labels.txt": "\n".join(NAMES)},
        {"label.json": json.dumps({"I-PER": 2, "O": 0, "B-PER": 1})},
        {"dataset_info.json": json.dumps(FEATURES)},
        {"dataset_infos.json": json.dumps({"default": FEATURES})},
    ],
)
def test_numbered_tags_get_their_names_from_a_file_beside_them(read, names):
    assert read({"train.json": NUMBERED, **names}) == ([[("Ada Byron", "PER")]], "")


def test_a_second_layer_of_tags_nests(read):
    record = {"tokens": ["FC", "Ulm"], "ner_tags": ["B-ORG", "I-ORG"]}
    mentions, _ = read(lines([{**record, "nested_ner_tags": ["O", "B-LOC"]}]))
    assert mentions == [[("FC Ulm", "ORG"), ("Ulm", "LOC")]]


def test_what_a_span_cannot_hold_is_counted(read):
    ner = [
        {"index": [0, 3], "type": "X"},
        {"index": [2, 3], "type": "Y"},
        {"index": [0], "type": ""},
    ]
    mentions, log = read(json.dumps([{"sentence": ["left", "", "or", "right"], "ner": ner}]))
    assert mentions == [[("left ~ right", "X"), ("or right", "Y")]]
    for reason in ("empty tokens", "spans without a label"):
        assert f"Not kept: {reason} (1). See corpus, record 1" in log


def test_a_mentions_text_is_checked_against_its_tokens(read):
    entities = [{"start": i, "end": i + 1, "entity_type": "X", "text": "Bo"} for i in (0, 1)]
    mentions, log = read(lines([{"tokens": ["Ada", "Bo"], "entity_mentions": entities}]))
    assert mentions == [[("Bo", "X")]]
    assert "line 1: 'Ada' for 'Bo'" in log


def test_treebank_escapes_match_the_text_that_they_stand_for(read):
    entity = {"start": 0, "end": 4, "entity-type": "X", "text": "the (US)"}
    record = {"words": ["the", "-LRB-", "US", "-RRB-"], "golden-entity-mentions": [entity]}
    assert read(lines([record])) == ([[("the -LRB- US -RRB-", "X")]], "")


def test_other_markup_in_xml_is_counted(read):
    _, log = read('<set>Stray<sentence><name type="PER">Ada</name> left</sentence></set>')
    assert "<name> elements" in log
    assert "text outside any <sentence> (1)" in log


def test_genia_terms_nest_and_split_words(read):
    mentions, log = read(
        '<!DOCTYPE set SYSTEM "absent.dtd">\n<set><sentence>An <cons sem="A"><cons sem="B">XY-1'
        '</cons>-like gene</cons> &amp;\n<cons sem="(AND A A)"><cons>its</cons></cons>.'
        "</sentence></set>"
    )
    assert mentions == [[("XY-1-like gene", "A"), ("XY-1", "B")]]
    assert [token.text for token in read.docs[0]][:5] == ["An", "XY-1", "-like", "gene", "&"]
    assert "cannot be told apart (1). See corpus, line 3" in log


def test_genias_coordinations_give_a_term_for_each_conjunct(read):
    pieces = (
        "<cons>wild</cons> <cons>ox</cons>, <cons>elk</cons> or <cons>cod</cons> <cons>DNA</cons>"
    )
    mentions, log = read(f'<set><sentence><cons sem="(OR A B C)">{pieces}</cons></sentence></set>')
    expected = {("wild ox ~ DNA", "A"), ("wild ~ elk ~ DNA", "B"), ("wild ~ cod DNA", "C")}
    assert (set(mentions[0]), log) == (expected, "")


def test_three_line_ends_that_could_be_either_need_the_flag(read):
    text = "Ada Byron left today\n0,1 PER\n"
    with pytest.raises(ValueError, match="--format three-line-inclusive"):
        read(text)
    assert read(text, format="three-line")[0] == [[("Ada", "PER")]]
    assert read(text, format="three-line-inclusive")[0] == [[("Ada Byron", "PER")]]


def test_ace_has_heads_beside_its_spans(read):
    assert read("the old king left\nDT JJ NN VB\n0,3,2,3 PER\n")[0] == [[("the old king", "PER")]]


@pytest.mark.parametrize(
    "line",
    [
        "BOS to las vegas EOS\t O O B-to.city I-to.city flight",
        "to las vegas\tO B-to.city I-to.city flight",
        "to:O las:B-to.city vegas:I-to.city <=> flight",
    ],
)
def test_an_intent_is_not_a_tag(read, line):
    assert read(line) == (
        [[("las vegas", "to.city")]],
        "Not kept: intents, which are not spans (1). See corpus, line 1",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NUMBERED, "'ner_tags' holds numbers.*Put labels.txt beside it"),
        ('{"tokens": ["a"], "ner_tags": ["O", "O"]}', "line 1: it has 1 tokens, but 2"),
        (spert([(["a"], [(0, 2, "X")])]), "record 1: 0 to 2 is not a span"),
        (spert([(["a"], [(0, 1, ["X"])])]), r"record 1: the label \['X'\] is not a string"),
        (spert([([7], [])]), "record 1: the token 7 is not a string"),
        ('[{"tokens": [], "entities": []}, {"tokens": ["a"]}]', "record 2: it has no 'entities'"),
        ('{"tokens": [], "entities": []}\n\n{"tokens": [', "line 3: this is not JSON"),
        ("<set>\n<sentence>", "line 2: this is not well-formed XML"),
        ("a b\nX Y\n0,2 Z\n\nc d\ne f g\n0,2 Z\n", "line 6: 'e f g' does not fit here"),
        ("a b\nX Y\n0-2 Z\n\nc d\nX Y\n0,2 Z\n", "line 3: '0-2 Z' does not fit here"),
        ({"a.json": NUMBERED, "labels.txt": "O\nB-PER 1\n"}, "line 2: 'B-PER 1' is not a tag"),
        ("a:O b:O\nc:O d e:O\n", "line 2: 'd' has no tag"),
        ("BOS a EOS\tO O x\nBOS a b c EOS\tO O\n", "line 2: it has 3 words and 2 tags"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_xml_entities_are_never_resolved(read, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    for doctype in (
        f'[<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]',
        '[<!ENTITY x "word">]',
        'SYSTEM "other.dtd"',
    ):
        with pytest.raises(ValueError, match="the XML entity 'x', and entities are never"):
            read(f"<!DOCTYPE set {doctype}><set><sentence>&x;</sentence></set>")
