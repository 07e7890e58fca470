import re
from itertools import pairwise

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_promptner.preprocess.furniture import KINDS
from spacy_promptner.preprocess.view import PLAIN, View
from spacy_promptner.preprocess.whitespace import NOTHING, SPACE
from spacy_promptner.preprocess.word_rules import WordRules
from spacy_promptner.preprocess.words import read_words

NLP = spacy.blank("en")
NLP.max_length = 2_000_000
VIEW = View(WordRules.of(NLP.tokenizer))


def read(text, view=VIEW):
    """Give the words with spaces between them, and a slash between sentences."""
    words = view.read([NLP(text)])
    bounds = pairwise([*words.starts.tolist(), len(words)])
    return " / ".join(" ".join(words.texts[start:end]) for start, end in bounds)


def at_spaces(text):
    pieces = re.findall(r"([^ ]+)( ?)", text) if "  " not in f" {text}" else [(text, "")]
    return Doc(NLP.vocab, [word for word, _ in pieces], [bool(space) for _, space in pieces])


def as_lists(words):
    arrays = words.hashes, words.characters, words.starts, words.whitespace, words.bounds
    return [array.tolist() for array in arrays]


@pytest.mark.parametrize(
    "text",
    [
        "Mr. <b>Ivo Marsh</b>'s boat left <i>Bristol</i>. It sank.",
        '<a href="/p?a=1,b" class=x>Mr. Ivo Marsh</a>\'s boat left Bristol.<!-- --> It sank.',
        "<name>Mr.</name> Ivo&nbsp;Marsh's boat left Bristol.<sup>2</sup> It sank.",
        "# Mr. **Ivo _Marsh_**'s `boat` left ~~Bristol~~. It sank.",
        "[Mr. Ivo Marsh](https://x.org/a_(b))'s boat left *[Bristol][b]*. It sank.",
        "Mr. Ivo Marsh[2]'s boat[a] left Bristol.[3, 4][^n] It sank.\u00b9\u00b2",
        "> Mr. @Ivo Marsh's boat left Bristol. It sank.",
        "Mr. Ivo Marsh's bo\xadat left Bris-\ntol. It sa\ufffenk.",
        "> > Mr. Ivo Marsh's boat left Bris-\r\n> > tol. It sank.",
        "Mr. Ivo Marsh's boat left Bris- tol. It sank.",
    ],
)
def test_furniture_is_left_out_so_that_the_prose_reads_as_it_does_plain(text):
    words, plain = (
        VIEW.read([NLP(text)]),
        read_words(NLP("Mr. Ivo Marsh's boat left Bristol. It sank.")),
    )
    assert words.texts == plain.texts
    assert words.starts.tolist() == plain.starts.tolist()
    if "<!--" not in text:
        assert words.whitespace.tolist() == plain.whitespace.tolist()
    for word, (start, end) in zip(words.texts, words.characters.tolist(), strict=True):
        assert (text[start], text[end - 1]) == (word[0], word[-1])


@pytest.mark.parametrize(
    "text",
    [
        "Write to nora_q_1@example.org, or see https://example.org/_a_/@51.4,-2.5;x=1 today.",
        "It cost 1,250,000.50, said J.R.R. Quill of the U.S.A. in [1999] at 3 m\u00b2.",
        "If a < b and 2 * 3 * 4 > c then snake_case_name is * * * true.",
        ">/= 38,0 or 36,5 for @Nora if HIV-\nSigned consent",
        "> 18 years, with pre- and post-war pain- especially at night",
        'He said,"--and so;--it is.--"Yes," to @nora_q.',
    ],
)
def test_plain_prose_is_read_as_its_tokens(text):
    assert as_lists(VIEW.read([NLP(text)])) == as_lists(read_words(NLP(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a well-\nknown man", "a well - known man"),
        ("an Anglo-\nSaxon king", "an Anglo - Saxon king"),
        ("a sea-\nwall, and a sea-wall", "a sea - wall , and a sea - wall"),
        ("an EU-\nwide ban", "an EU - wide ban"),
        ("a Keswold-\nbased firm", "a Keswold - based firm"),
        ("a Keswold-\nborn Os-\nborn", "a Keswold - born Osborn"),
        ("so Dav-\nid said", "so David said"),
        ("in BRIS-\nTOL, un-\nhap-\npy", "in BRISTOL , unhappy"),
    ],
)
def test_a_broken_word_is_joined_but_a_compound_keeps_its_hyphen(text, expected):
    assert read(text) == expected
    assert set(VIEW.read([NLP(text)]).whitespace.tolist()) <= {SPACE, NOTHING}


@pytest.mark.parametrize(
    "text",
    [
        "17,Ivo Marsh,Bristol",
        '17;"Ivo Marsh";"Bristol"',
        "17\tIvo Marsh\tBristol",
        "| 17 | Ivo Marsh |Bristol|",
        "<tr><td>17</td><td><b>Ivo</b> Marsh</td><td>Bristol</td></tr>",
        "17<br>Ivo Marsh.<p>Bristol</p>",
        '{"17":["Ivo Marsh","Bristol"]}',
        '[{"17": {"Ivo Marsh": "Bristol"}}],',
    ],
)
def test_each_cell_is_a_sentence(text):
    assert read(text) == "17 . / Ivo Marsh . / Bristol ."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada,Oslo\nIvo,Lima", "Ada . / Oslo . / Ivo . / Lima ."),
        ("a@b.org,www.b.org,Ivo", "a@b.org . / www.b.org . / Ivo ."),
        ("She had aches,pains,cramps and so on.", "She had aches , pains , cramps and so on ."),
        (
            '{\n  "age": -4.5,\n  "a": "", "b": "Hi, Ivo"\n}',
            "{ . / age . / -4.5 . / a . / b . / Hi , Ivo . / }",
        ),
        ("Ivo\tmet\tthe\tjudge", "Ivo met the judge"),
        ("Ada Lee,1 Ivo Marsh,2,3 Nora Quill,1", "Ada Lee , Ivo Marsh , Nora Quill ,"),
        ("x=Ada[sic]{Ivo} <Nora> <b Elsa</b", "x = Ada [ sic ] { Ivo } < Nora > < b Elsa < /b"),
    ],
)
def test_other_separators_only_cut(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "an die Nord-{}und Ostsee"),
        ("de", "die Polen-{}oder Ungarnreise"),
        ("de", "von der Nord-{}bis Ostsee"),
        ("en", "the Nord-{}und Ostsee line"),
        ("nl", "hij woont in Noord-{}en Zuid-Holland"),
        ("sv", "i både Nord-{}och Sydamerika"),
        ("da", "i både Nord-{}og Sydamerika"),
        ("fi", "sekä Itä-{}ja Länsi-Suomi"),
        ("en", "a Paris-{}based firm"),
    ],
)
def test_a_hanging_hyphen_joins_nothing(language, text, gap):
    words = View().read([spacy.blank(language)(text.format(gap))])
    assert "".join(words.texts) == text.format("").replace(" ", "")


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "nach Dres-\nden", ["nach", "Dresden"]),
        ("de", "und den-\nnoch", ["und", "dennoch"]),
        ("de", "die Nord- statt Ostsee", ["die", "Nord-", "statt", "Ostsee"]),
        ("en", "to Ald-\nen", ["to", "Alden"]),
    ],
)
def test_a_stop_word_may_end_a_word_only_at_a_lines_end(language, text, expected):
    assert View().read([spacy.blank(language)(text)]).texts == expected


def test_a_doc_of_no_language_is_read():
    doc = Doc(spacy.vocab.Vocab(), ["to", "Bris-", "tol"])
    assert View().read([doc]).texts == ["to", "Bristol"]


NOTATION = [
    "Ca\u00b2\u207a",
    "Ca\u00b2+ and Fe\u00b3\u207a",
    "calix[4]arene",
    "[18]F-FDG",
    "[1,2,4]triazolo[4,3-a]pyridine",
    "N,N,N-trimethylamine",
    "N,N,N',N'-tetramethylurea",
    "vitamins A,C,E",
    "46,XX,t(9;22)(q34;q11)",
    "47,XY,+21,del(5)(q13;q33)",
    "the sum f(ab,g(cd,ef),gh)",
    "\u4ed6\u6765\u4e86,\u5979\u8d70\u4e86,\u5929\u9ed1\u4e86\u3002",
    "\u201c\u4ed6\u6765\u4e86,\u5979\u8d70\u4e86,\u5929\u9ed1\u4e86\uff01\u201d",
]


@pytest.mark.parametrize("text", NOTATION)
def test_notation_is_no_footnote_and_no_row(text):
    words = VIEW.read([NLP(text)])
    assert "".join(words.texts) == text.replace(" ", "")
    assert words.cells is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<sup>18</sup>F and SO4<sup>2-</sup>", "18FandSO42-"),
        ("\u5317\u4eac[3]\u662f", "\u5317\u4eac\u662f"),
        ("Ivo,N,N-dimethylurea,t(9;22)", "Ivo./N,N-dimethylurea./t(9;22)."),
        ("Ivo,F,M,Lima", "Ivo./F./M./Lima."),
    ],
)
def test_notation_is_told_from_the_furniture_round_it(text, expected):
    assert read(text).replace(" ", "") == expected


def test_a_token_model_joins_no_spaced_hyphen_and_cuts_nothing_that_it_keeps():
    view = VIEW.of_token_model()
    assert read("to Bris- tol[3] or Bris-\ntol", view) == "to Bris- tol or Bristol"
    for text in *NOTATION, "<b>Ivo</b>[3] of Bris\xadtol\u00b2", "17|Ivo|Lima", "1,Ivo,*Lima*":
        assert as_lists(view.keeping(*KINDS).read([NLP(text)])) == as_lists(read_words(NLP(text)))


def test_furniture_that_is_kept_is_words():
    assert read("<b>Ivo</b>[3]", VIEW.keeping("footnotes")) == "Ivo [ 3 ]"
    assert read("17|Ivo|Lima", VIEW.keeping("cells")) == "17 | Ivo | Lima"
    assert read("17|Ivo[3]", PLAIN) == " ".join(token.text for token in NLP("17|Ivo[3]"))
    with pytest.raises(ValueError, match="no kinds of furniture"):
        VIEW.keeping("tag")


BITS = [
    *("Ivo", "tol", "17", "don't", "'ve", "Mr.", "\u4e00", "a@b.org", "www.b.org", "\U0001f600"),
    *(" ", " ", " ", "\n", "\t", "\xa0", "-", "-\n", "\xad", ".", ",", ";", '"', ":", "|"),
    *("<", ">", "<b>", "</b>", "<td>", "[", "]", "[3]", "](x)", "*", "_", "# ", "&nbsp;", "@"),
]
texts = st.lists(st.sampled_from(BITS), max_size=14).map("".join)


@given(st.lists(texts, max_size=3))
def test_words_lie_in_order_on_their_characters_and_tokens_in_any_batch(batch):
    docs = list(map(NLP, batch))
    for doc, words in zip(docs, VIEW.read(docs).each_doc(), strict=True):
        assert as_lists(words) == as_lists(VIEW.read([doc]))
        edges = words.characters.ravel().tolist()
        assert edges == sorted(edges)
        for word, (start, end), i in zip(words.texts, words.characters, words.tokens, strict=True):
            if start < end:
                assert doc[int(i)].idx <= start < doc[int(i)].idx + len(doc[int(i)])
                assert re.fullmatch(".*".join(map(re.escape, word)), doc.text[start:end], re.S)
        assert "".join(words.texts).count("Ivo") == doc.text.count("Ivo")


@given(texts)
def test_a_token_model_that_keeps_every_kind_reads_its_tokens(text):
    words = VIEW.of_token_model().keeping(*KINDS).read([NLP(text)])
    assert as_lists(words) == as_lists(read_words(NLP(text)))


@given(texts)
def test_coarser_tokens_give_the_same_view(text):
    assert at_spaces(text).text == text
    assert as_lists(VIEW.read([at_spaces(text)])) == as_lists(VIEW.read([NLP(text)]))


@pytest.mark.parametrize(
    "unit", ["Ivo|", "<td>Ivo</td>", "<a Ivo ", "[Ivo](", "*Ivo ", "Ivo-\n", '"Ivo,', "Ivo@"]
)
def test_no_word_is_lost_from_a_long_line_of_tables_or_broken_markup(unit):
    words = VIEW.read([at_spaces(unit * 3_000)])
    assert "".join(words.texts).count("Ivo") == 3_000
