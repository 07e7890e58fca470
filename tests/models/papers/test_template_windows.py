from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.entities import Entity
from spacy_promptner.core.windows import Window
from spacy_promptner.models.papers.template_windows import halve, sentence_windows, with_gold

sizes = st.lists(st.integers(1, 9), min_size=1, max_size=80)
boundaries = st.sets(st.integers(1, 79), max_size=6)


def cores(windows):
    return [word for w in windows for word in range(w.core_start, w.core_end)]


@given(sizes, boundaries, st.integers(9, 60), st.integers(1, 30), st.integers(0, 3))
def test_windows_and_their_halves_own_every_word_once(sizes, boundaries, limit, max_words, reach):
    starts = sorted({0, *(b for b in boundaries if b < len(sizes))})
    windows = sentence_windows(sizes, starts, limit=limit, max_words=max_words, reach=reach)
    for version in (windows, [half for w in windows for half in halve(w) or [w]]):
        assert cores(version) == list(range(len(sizes)))
        for w in version:
            assert w.start <= w.core_start < w.core_end <= w.end <= w.start + max_words
            assert sum(sizes[w.start : w.end]) <= limit


@given(st.integers(1, 200), st.integers(2, 40))
def test_a_span_of_half_a_window_lies_whole_in_the_one_that_owns_it(n, limit):
    for w in sentence_windows([1] * n, [0], limit=limit, max_words=n, reach=0):
        assert w.end >= min(w.core_end - 1 + limit // 2, n)


@given(st.integers(1, 60), st.integers(1, 8))
def test_a_crowded_window_is_halved_until_each_entity_has_a_prompt(n, n_prompts):
    entities = [Entity(i, i + 1, "X") for i in range(n)]
    windows = list(with_gold([Window(0, n, 0, n)], entities, n_prompts))
    assert {entity for _, gold in windows for entity in gold} == set(entities)
    assert all(len(gold) == w.end - w.start <= n_prompts for w, gold in windows)
