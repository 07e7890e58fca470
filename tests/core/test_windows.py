from itertools import accumulate

import numpy
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.windows import (
    batch_by_size,
    encoder_windows,
    listed,
    pack_rows,
    span_windows,
)

sizes = st.lists(st.integers(1, 9), min_size=1, max_size=80)
boundaries = st.sets(st.integers(1, 79), max_size=6)


def cores(windows):
    return [word for w in windows for word in range(w.core_start, w.core_end)]


@given(sizes, boundaries, st.integers(5, 60))
def test_encoder_windows_read_every_word_once_within_the_limit(sizes, boundaries, limit):
    starts = sorted({0, *(b for b in boundaries if b < len(sizes))})
    windows = listed(encoder_windows([0, *accumulate(sizes)], starts, limit))
    assert cores(windows) == list(range(len(sizes)))
    for w in windows:
        assert w.start <= w.core_start < w.core_end <= w.end
        assert sum(sizes[w.start : w.end]) <= limit or w.end - w.start == 1
        assert not any(w.start < start < w.end for start in starts)


def test_a_sentence_over_the_limit_is_read_in_halves_of_it_at_half_as_much_again():
    assert listed(encoder_windows(range(127), [0], 126)) == [(0, 126, 0, 126)]
    windows = listed(encoder_windows(range(10_001), [0], 126))
    assert {w.end - w.start for w in windows[:-1]} == {63}
    assert sum(w.end - w.start for w in windows) <= 15_000
    assert all(w.core_start - w.start == 10 for w in windows[1:])


@given(st.integers(1, 80), boundaries, st.integers(1, 20), st.integers(1, 20))
def test_every_span_within_reach_lies_whole_in_the_window_that_owns_it(n, boundaries, size, reach):
    starts = sorted({0, *(b for b in boundaries if b < n)})
    windows = listed(span_windows([0, n], starts, size, reach))
    assert cores(windows) == list(range(n))
    for w in windows:
        assert w.end - w.start <= size + reach
        assert w.end >= min(w.core_end - 1 + reach, n)


@given(st.lists(st.integers(1, 50), max_size=40), st.integers(1, 200))
def test_batches_hold_each_window_once_within_the_budget(sizes, budget):
    batches = list(batch_by_size(sizes, budget, waste=48))
    assert sorted(i for batch in batches for i in batch) == list(range(len(sizes)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(sizes[i] for i in batch) <= budget


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 9)), min_size=1), st.integers(9, 30))
def test_sentences_fill_rows_in_turn_with_one_blank_between_them(sentences, n_steps):
    runs, rows = [list(range(first, first + n)) for first, n in sentences], []
    for run in runs:
        if rows and len(rows[-1]) + 1 + len(run) <= n_steps:
            rows[-1] += [-1, *run]
        else:
            rows.append([*run])
    words, cells = pack_rows(*numpy.array(sentences).T, n_steps, lambda n_rows: n_rows + 1)
    assert words.T.tolist() == [row + [-1] * (n_steps - len(row)) for row in [*rows, []]]
    assert words.ravel()[cells].tolist() == [word for run in runs for word in run]
    assert len(set(cells)) == len(cells)
