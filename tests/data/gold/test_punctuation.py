"""Files whose tokens were split at spaces, and so carry their punctuation."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from writers import lines, mentions_of, read_docs, save

from spacy_promptner.data.gold.places import locator
from spacy_promptner.preprocess.spacing import raw_text

FILLER = "It rained, and nobody came."


def as_columns(*sentences, between="\n"):
    """An underscore joins the words of an entity, and <> encloses it."""

    def rows(sentence):
        for word in sentence.split():
            parts = word.strip("<>").split("_")
            tags = ["B-X"] + ["I-X"] * len(parts) if word[0] == "<" else ["O"]
            yield from (f"{part}\t{tag}\n" for part, tag in zip(parts, tags, strict=False))

    return between.join("".join(rows(sentence)) for sentence in sentences)


def names(mentions):
    return [text for own in mentions for text, _ in own]


@pytest.mark.parametrize("case", [str, str.lower])
def test_sentences_are_found_and_entities_trimmed_without_empty_lines(read, case):
    sentence = "<Ida{0}_Holm,> a pilot, sailed from <Varde> to <Brenna.>"
    sentences = [case(sentence.format(i)) for i in range(6)]
    mentions, log = read(as_columns(*sentences, between=""))
    assert [names([x]) for x in mentions] == [
        list(map(case, [f"Ida{i} Holm", "Varde", "Brenna"])) for i in range(6)
    ]
    assert raw_text(read.docs[0]) == case("Ida0 Holm, a pilot, sailed from Varde to Brenna.")
    assert "entities with punctuation at an edge, which was cut (12). See corpus, line 1" in log
    assert locator(read.docs[1])(len("Ida1Holm,a")) == "corpus, line 13"


def test_sentences_are_found_where_no_entity_has_punctuation(read):
    sentences = [f"<Ida> left {when}." for when in ("early", "late", "today")]
    assert len(read(as_columns(*sentences, between=""))[0]) == 3


@pytest.mark.parametrize("case", [str, str.lower])
@pytest.mark.parametrize(
    "texts",
    [
        ["<7> <Mill_Blvd.> <Varde>"],
        ["<Ringstr.> <7> <Varde>", "<Ida_Holm_Str.> <9>"],
        ["play <Hurra!>", "go to <Ring_Str.>", "call <Holm_Intl.>", "find <Holm_Gebr.> please"],
        ["Apt. 4 <Mill_Blvd.>", "Tel. 55 <Holm_Intl.>", "Nr. 7 <Ring_Str.>"],
        ["Attn. <Ida> <Mill_Blvd.>", "Abs. <Holm_Intl.>", "Empf. <Bo> <Ring_Str.>"],
        ["call <Holm,_Berg_Intl.>", "play <Hurra!>"],
        ["<Mill_Blvd.> <Varde>"] * 9 + ["<Ring_Str.> near, <Varde>"],
    ],
)
def test_abbreviations_and_names_are_no_sign_of_a_split_at_spaces(read, texts, case):
    texts = list(map(case, texts)) * 6
    mentions, log = read(as_columns(*texts))
    tagged = [x.replace("_", " ") for text in texts for x in re.findall("<(.*?)>", text)]
    assert names(mentions) == tagged and not log
    assert [[x.text for x in doc] for doc in read.docs] == [
        re.sub("[<>]", "", text).replace("_", " ").split() for text in texts
    ]


def test_stops_on_several_untagged_words_are_a_sign_without_commas(read):
    sentences = ["<Ida> left.", "<Bo> slept.", "It rained.", "She saw <Varde.>"]
    assert names(read(as_columns(*sentences))[0]) == ["Ida", "Bo", "Varde"]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("She left the <U.S.>", "U.S."),
        ("In the <U.S.,> she slept.", "U.S."),
        ("She joined <Varde_Inc.>", "Varde Inc."),
        ("She met <Henry_K.>", "Henry K."),
        ("She joined <Varde_Gebr.> in May.", "Varde Gebr."),
        ("She lives at <Ringstr.> 7 now.", "Ringstr."),
        ("She joined <Gebr._Holm.>", "Gebr. Holm"),
        ("She left <St._Brenna.>", "St. Brenna"),
        ("She read <varde.example.>", "varde.example"),
        ("She joined <Hurra!> in May.", "Hurra!"),
        ("She had a <lung_mass.>", "lung mass"),
        ("She saw <Varde!>", "Varde"),
        ("Was it <Varde?>", "Varde"),
        ("It was <Varde...>", "Varde"),
        ("Her town <(Varde),> slept.", "Varde"),
        ("Her town (near <Varde).>", "Varde"),
        ("She joined <Holm_(North).>", "Holm ( North )"),
        ("She took <(R)-lactide.>", "(R)-lactide"),
        ("She took <Fe(II);> it helped.", "Fe(II)"),
        ('She read <"North_Star,"> twice.', "North Star"),
        ('She met <Ida_"Red".>', 'Ida " Red "'),
        ("She read <'Ida's_Star'.>", "Ida's Star"),
        ("She left <Holms'> early.", "Holms'"),
        ("Sie las <\u201eVarde\u201c.>", "Varde"),
        ("She paid <3.50,> and left.", "3.50"),
    ],
)
def test_an_entity_keeps_only_the_marks_that_are_its_own(read, sentence, expected):
    assert names(read(as_columns(sentence, f"<Bo,> {FILLER}"))[0]) == [expected, "Bo"]


def test_a_tokenised_file_keeps_the_marks_on_its_words(read):
    mentions, log = read(as_columns("We grew <Esch._col.> , then <c-myc,> too .", "It worked ."))
    assert names(mentions) == ["Esch. col.", "c-myc,"] and not log
    queries = ["flights from the bay to the old town on monday"] * 6 + ["to <main_blvd.>"]
    assert names(read(as_columns(*queries))[0]) == ["main blvd."]


@pytest.mark.parametrize(
    "spans",
    [
        {"ner_tags": ["B-X", "O", "B-X"]},
        {"entities": [{"start": i, "end": i + 1, "type": "X"} for i in (0, 2)]},
    ],
)
def test_any_format_of_tokens_is_treated_alike(read, spans):
    mentions, log = read(lines([{"tokens": ["Ida,", "leave", "Varde."], **spans}]))
    assert names(mentions) == ["Ida", "Varde"] and "which was cut (2)" in log


WORDS = st.tuples(
    st.sampled_from(["", "", "(", '"']),
    st.sampled_from(["Ida", "Varde_Brenna", "sailed", "U.S.", "4"]),
    st.sampled_from(["", ",", ";", "),", '"', "?"]),
)


@given(st.lists(WORDS, min_size=1, max_size=8))
def test_no_character_is_lost_and_each_entity_is_its_words(words):
    marked = [f"<{before}{word}{after}>" for before, word, after in words]
    with TemporaryDirectory() as folder:
        docs, _ = read_docs(save(Path(folder), as_columns(" ".join(marked), FILLER, FILLER)))
    assert docs[0].text.replace(" ", "") == re.sub("[<>_]", "", "".join(marked))
    assert names([mentions_of(docs[0])]) == [word.replace("_", " ") for _, word, *_ in words]
