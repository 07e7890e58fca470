"""A batch's arrays equal what a plain loop over each Doc's words gives, whatever is cached."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from transformers import AutoTokenizer

from spacy_promptner.core.alphabets import CHARACTERS, PATTERN_LETTERS
from spacy_promptner.preprocess import lexicon
from spacy_promptner.preprocess.sentences import guess_starts
from spacy_promptner.preprocess.surface import letter_case, pattern_of, spell_words
from spacy_promptner.preprocess.tokenizer import BareTokenizer, Tokenizer
from spacy_promptner.preprocess.whitespace import LINE_END, NOTHING, SPACE, TAB
from spacy_promptner.preprocess.words import Words, read_words

STOPS, CLOSERS = "".join(Sentencizer.default_punct_chars), "\"')"
VOCABS = [spacy.blank(language).vocab for language in ("en", "xx")]
# No line of these is long enough to be wrapped.
SHORT = [".", ".", "?", '"', ")", '."', "J", "Ab", "a", "5", "\n", "\n\n", "\t", " "]
ANY = st.sampled_from([*SHORT, "ORTH", "[SEP]", "mRNA", "x" * 120]) | st.text(min_size=1)


@st.composite
def docs(draw, words=SHORT):
    text = st.sampled_from(words) if isinstance(words, list) else words
    tokens = draw(st.lists(st.tuples(text, st.booleans()), max_size=12))
    marks = st.lists(st.sampled_from([-1, 0, 1]), min_size=len(tokens), max_size=len(tokens))
    return Doc(
        draw(st.sampled_from(VOCABS)),
        [text for text, _ in tokens],
        [space for _, space in tokens],
        sent_starts=draw(st.none() | marks),
    )


def guessed(texts, known=(), glued=()):
    starts = [0]
    for i in range(1, len(texts)):
        k = i - 1
        while k > starts[-1] and not texts[k].strip(CLOSERS):
            k -= 1
        is_initial = k > 0 and len(texts[k - 1]) == 1 and texts[k - 1].isupper()
        is_decimal = texts[k] == "." and k + 1 in glued and texts[k + 1][0].isdigit()
        has_ended = not (texts[k].strip(STOPS) or is_initial or is_decimal)
        can_open = texts[i].strip(STOPS + CLOSERS) and not texts[i][0].islower()
        starts += [i] * bool(i in known or (has_ended and can_open))
    return starts


def plainly(doc, by_line):
    """Give one Doc's starts and whitespace."""
    words = [token for token in doc if not token.is_space]
    if not words:
        return [], []
    kinds, ends = [SPACE], set()
    for i, word in enumerate(words[1:], 1):
        gap = doc.text[words[i - 1].idx + len(words[i - 1]) : word.idx]
        kinds.append(LINE_END if "\n" in gap else TAB if "\t" in gap else SPACE if gap else NOTHING)
        if "\n" in gap and by_line:
            ends.add(i)
    if any(token.is_sent_start is not None for token in doc[1:]):
        marked = (sum(x.i < token.i for x in words) for token in doc if token.is_sent_start)
        starts = sorted({0, *marked, *ends} - {len(words)})
    else:
        ends |= {i for i, x in enumerate(words) if i and x.nbor(-1).text == "\n\n"}
        glued = {i for i, kind in enumerate(kinds) if kind == NOTHING}
        starts = guessed([word.text for word in words], ends, glued)
    return starts, [SPACE if x == NOTHING and i in starts else x for i, x in enumerate(kinds)]


def as_lists(words):
    names = "hashes", "tokens", "starts", "bounds", "whitespace"
    assert [getattr(words, name).dtype for name in names] == ["uint64"] + ["int64"] * 4
    return {"texts": words.texts} | {name: getattr(words, name).tolist() for name in names}


@given(st.lists(docs(), max_size=4), st.booleans())
@settings(max_examples=200)
def test_a_batch_is_read_as_a_loop_reads_each_doc(batch, by_line):
    expected = {"starts": [], "whitespace": [], "bounds": [0]}
    for doc in batch:
        starts, kinds = plainly(doc, by_line)
        expected["starts"] += [expected["bounds"][-1] + start for start in starts]
        expected["whitespace"] += kinds
        expected["bounds"].append(len(expected["whitespace"]))
    words = {i: token for i, token in enumerate(chain(*batch)) if not token.is_space}
    expected["tokens"], expected["texts"] = list(words), [x.text for x in words.values()]
    expected["hashes"] = [word.orth for word in words.values()]
    assert as_lists(read_words(*batch, by_line=by_line)) == expected


@given(st.lists(st.sampled_from([word for word in SHORT if word.strip()]), max_size=12))
def test_sentences_are_guessed_from_texts_by_the_same_rule(texts):
    assert guess_starts(texts) == guessed(texts)


@given(st.lists(st.lists(docs(ANY), max_size=2), max_size=3))
@settings(max_examples=40)
def test_docs_that_were_read_apart_join_as_if_read_together(groups):
    joined = Words.join([read_words(*group) for group in groups])
    assert as_lists(joined) == as_lists(read_words(*chain(*groups)))


def test_a_section_opens_a_sentence_and_keeps_its_place_among_the_tokens():
    section = read_words(spacy.blank("en")("One left.\nTwo came! Three went.")).between(1, 6)
    assert section.texts == ["left", ".", "Two", "came", "!"]
    assert (section.starts.tolist(), section.bounds.tolist()) == ([0, 2], [0, 5])
    assert section.tokens.tolist() == [1, 2, 4, 5, 6]
    assert section.whitespace.tolist() == [SPACE, NOTHING, LINE_END, SPACE, NOTHING]


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return Tokenizer(AutoTokenizer.from_pretrained(encoder))


def check_look_ups(tokenizer, words):
    for glued in None, words.whitespace == NOTHING:
        ids, counts = tokenizer.pieces(words, glued)
        expected = tokenizer(words.texts, [] if glued is None else glued.nonzero()[0].tolist())
        assert (ids.tolist(), counts.tolist()) == (list(chain(*expected)), list(map(len, expected)))
    spelled = spell_words(words)
    assert spelled.cases.tolist() == list(map(letter_case, words.texts))
    for found, alphabet, spelling_of in (
        (spelled.letters[spelled.letter_rows], CHARACTERS, str.strip),
        (spelled.patterns[spelled.pattern_rows], PATTERN_LETTERS, pattern_of),
    ):
        ids = [[alphabet.find(x) + 2 for x in spelling_of(text)] for text in words.texts]
        assert found.tolist() == [(own + [0] * 32)[:32] for own in ids]
    assert len(spelled.letters) == len(set(words.texts))
    assert len(spelled.patterns) == len(numpy.unique(spelled.patterns, axis=0))


@given(batch=st.lists(docs(ANY), max_size=3))
@settings(max_examples=60)
def test_pieces_and_spellings_are_those_of_each_words_text(tokenizer, batch):
    check_look_ups(tokenizer, read_words(*batch))


def test_threads_share_a_cache_that_is_smaller_than_their_batches(tokenizer, monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_ENTRIES", 10)
    texts = [[f"W{i % 7}x{k}" for k in range(i)] for i in range(40)]
    batches = [read_words(Doc(VOCABS[0], own, [len(x) % 2 == 0 for x in own])) for own in texts]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda words: check_look_ups(tokenizer, words), batches))


def test_a_cache_stays_within_its_size_and_describes_only_new_words(monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_ENTRIES", 4)
    cache, strings, asked = lexicon.Lexicon(), VOCABS[0].strings, []

    def describe(texts):
        asked.append("".join(texts))
        return map(str.encode, texts)

    for letters in "ab", "ba", "abc", "cde", "uvwxyz":
        found = cache.look_up(list(map(strings.add, letters)), [strings], describe)
        assert b"".join(found).decode() == letters
        assert 0 < len(cache) <= 4
    assert asked == ["ab", "c", "de", "uvwxyz"]


def test_words_are_met_again_after_a_memory_zone_has_freed_their_strings(tokenizer):
    nlp = spacy.blank("en")
    for text in "Zorblat quaffed.", "Zorblat snarfed, Grimble quaffed.":
        with nlp.memory_zone():
            check_look_ups(tokenizer, read_words(nlp(text)))
        assert "Zorblat" not in nlp.vocab.strings


def test_a_pickled_tokenizer_holds_nothing_of_the_words_that_it_met(tokenizer):
    words = read_words(Doc(VOCABS[0], ["Quillfeather", "[SEP]"]))
    for own in tokenizer, BareTokenizer(**tokenizer.bare()):
        before = pickle.dumps(own)
        ids, _ = own.pieces(words)
        assert pickle.dumps(own) == before
        assert pickle.loads(before).pieces(words)[0].tolist() == ids.tolist()
        assert tokenizer.suffix[0] not in ids
