from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.windows import batch_by_size, encoder_windows, span_windows

sizes = st.lists(st.integers(1, 9), min_size=1, max_size=80)
boundaries = st.sets(st.integers(1, 79), max_size=6)


def cores(windows):
    return [word for w in windows for word in range(w.core_start, w.core_end)]


@given(sizes, boundaries, st.integers(5, 60))
def test_encoder_windows_read_every_word_once_within_the_limit(sizes, boundaries, limit):
    starts = sorted({0, *(b for b in boundaries if b < len(sizes))})
    windows = encoder_windows(sizes, starts, limit)
    assert cores(windows) == list(range(len(sizes)))
    for w in windows:
        assert w.start <= w.core_start < w.core_end <= w.end
        assert sum(sizes[w.start : w.end]) <= limit or w.end - w.start == 1
        assert not any(w.start < start < w.end for start in starts)


def test_a_sentence_over_the_limit_is_read_in_halves_of_it_at_half_as_much_again():
    assert encoder_windows([1] * 126, [0], 126) == [(0, 126, 0, 126)]
    windows = encoder_windows([1] * 10_000, [0], 126)
    assert {w.end - w.start for w in windows[:-1]} == {63}
    assert sum(w.end - w.start for w in windows) <= 15_000
    assert all(w.core_start - w.start == 10 for w in windows[1:])


@given(st.integers(1, 80), boundaries, st.integers(1, 20), st.integers(1, 20))
def test_every_span_within_reach_lies_whole_in_the_window_that_owns_it(n, boundaries, size, reach):
    windows = span_windows(n, sorted({0, *(b for b in boundaries if b < n)}), size, reach)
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
