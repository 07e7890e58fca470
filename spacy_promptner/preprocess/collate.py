"""Words as the padded arrays that a default network reads. No Python runs for each word."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.arrays import TO_END, Inputs, Sequences, Spellings, Steps, Windows
from ..core.windows import (
    WINDOW_WORDS,
    Ints,
    batch_by_size,
    counted,
    encoder_windows,
    pack_rows,
    passage_starts,
    power_of_two,
    span_windows,
)
from .sequences import Collator
from .surface import spell_words
from .whitespace import NOTHING
from .words import Words

_WINDOW_BUDGET = 2048  # words in a group
_SHORTEST = 32
_LEAST_TRAINED, _LEAST_SPELLINGS = 512, 2048  # a GPU takes no less time for fewer


class Needs(NamedTuple):
    """What a network reads.

    collator: That of its own encoder, if it has one.
    reach: How far a window reads past its core. None if the network finds no spans.
    lstm: Whether one reads whole sentences, or as much of each as a window holds.
    """

    collator: Collator | None
    reach: int | None = None
    lstm: Literal["sentences", "windows"] | None = None


class Shapes(NamedTuple):
    """How to size a batch.

    scale: A factor for the most that one call gets. window_share: A further one for windows.
    is_fixed: Round sizes up, most to a power of two, so that few shapes occur.
    is_train: Tie those to each other too, so that an epoch has fewer still.
    """

    scale: float = 1.0
    window_share: float = 1.0
    is_fixed: bool = False
    is_train: bool = False

    def size(self, size: int, least: int = 1) -> int:
        return power_of_two(size, least) if self.is_fixed else size

    def rounded(self, size: int, step: int) -> int:
        """A CPU compiles kernels for each new shape, which an update is too short to pay for."""
        return _round_up(size, step) if self.is_train else size

    def n_words(self, words: Words) -> int:
        return self.size(len(words), _LEAST_TRAINED if self.is_train else _SHORTEST)

    def groups(
        self, sizes: Ints, budget: int, waste: int, lengths: tuple[int, int], least: int
    ) -> Iterator[tuple[Ints, int, int]]:
        """Yield each group's rows, how many of those are real, and its length.

        lengths: The least in a fixed shape, and the most.
        least: In a fixed shape in training, a group has at least this many cells.
        """
        if not self.is_fixed:
            for rows in batch_by_size(sizes, budget, waste=waste, scale=self.scale):
                yield rows, len(rows), min(self.rounded(sizes[rows[0]], 4), lengths[1])
            return
        order, most = (-sizes).argsort(kind="stable"), round(self.scale * budget)
        while len(order):
            length = min(power_of_two(sizes[order[0]], lengths[0]), lengths[1])
            n_rows = power_of_two(len(order), self.is_train * least // length)
            n_rows = min(n_rows, max(most // length, 1))
            yield padded(order[:n_rows], n_rows, order[0]), min(n_rows, len(order)), length
            order = order[n_rows:]


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def padded(array: NDArray, length: int, value: int = 0) -> NDArray:
    if len(array) == length:
        return array
    result = numpy.full((length, *array.shape[1:]), value, array.dtype)
    result[: len(array)] = array
    return result


def collate(
    words: Words, needs: Needs, shapes: Shapes, text: Ints | None = None, given: Ints | None = None
) -> Inputs:
    """Give a network's inputs. There must be some word.

    text: The words to find spans in, as one text. By default each Doc is one.
    given (spans, 2): The starts and exclusive ends of spans to type.
    """
    spelled, n_words = spell_words(words), shapes.n_words(words)
    inputs = Inputs([], None, is_fixed=shapes.is_fixed)
    if needs.collator is not None:
        sequences, counts = _sequences(words, spelled.cases, needs.collator, shapes)
        inputs = Inputs(sequences, padded(counts, n_words, 1), is_fixed=shapes.is_fixed)
    if given is not None:
        longest = shapes.size((given[:, 1] - given[:, 0]).max(initial=1), _SHORTEST)
        spans = padded(given - TO_END, shapes.size(len(given), _SHORTEST))
        inputs = inputs._replace(given=spans, longest=int(longest))
    if needs.reach is None:
        return inputs

    windows, steps = _windows(words, text, needs.reach, shapes), None
    if needs.lstm == "sentences":
        steps = _steps(*sentence_cuts(words), inputs, n_words, shapes)
        steps = Steps(steps.words, padded(steps.cells, n_words))
    elif needs.lstm == "windows" and windows:
        windows, steps = _with_steps(windows, inputs, n_words, shapes)
    least = min(n_words, _LEAST_SPELLINGS)
    spellings = Spellings(
        padded(spelled.letters, shapes.size(len(spelled.letters), least)),
        padded(spelled.letter_rows, n_words),
        padded(spelled.patterns, shapes.size(len(spelled.patterns), least)),
        padded(spelled.pattern_rows, n_words),
    )
    return inputs._replace(
        whitespace=padded(words.whitespace, n_words),
        spellings=spellings,
        steps=steps,
        windows=tuple(windows),
        longest=max(inputs.longest, *(x.places.shape[1] for x in windows), 1),
    )


def _sequences(
    words: Words, cases: Ints, collator: Collator, shapes: Shapes
) -> tuple[list[Sequences], Ints]:
    """Give each sentence or passage a sequence, or a long one several. Each word counts in one."""
    tokenizer, max_pieces, budget, waste, context = collator
    prefix, suffix = tokenizer.prefix, tokenizer.suffix
    room = max_pieces - len(prefix) - len(suffix)
    ids, counts = tokenizer.pieces(words, words.whitespace == NOTHING)
    if counts.max() > room:
        ids, counts = ids[counted(counts) < room], counts.clip(max=room)
    offsets = numpy.concatenate([[0], counts.cumsum()])
    # The ids, the cases and the words of all pieces, and after them those of the special tokens
    n_pieces, specials = len(ids), [*prefix, *suffix, tokenizer.padding]
    table = numpy.zeros((3, n_pieces + len(specials)), "int64")
    table[0, :n_pieces], table[0, n_pieces:], table[2, n_pieces:] = ids, specials, -1
    table[1, :n_pieces] = cases.repeat(counts)
    table[2, :n_pieces] = numpy.arange(len(counts)).repeat(counts)

    starts = words.starts
    if context:
        starts = passage_starts(offsets, words.bounds, starts, max(context - max_pieces + room, 1))
    windows = encoder_windows(offsets, starts, room)
    firsts, ends = offsets[windows[:, :2].T]
    sizes, sequences = ends - firsts + (max_pieces - room), []
    lengths = _SHORTEST if shapes.is_train else _SHORTEST // 2, max_pieces
    # In training, each call also makes a gradient for every weight.
    waste, least = waste * (3 if shapes.is_train else 1), 2 * shapes.n_words(words)
    if shapes.is_fixed and shapes.is_train:
        cells = power_of_two(len(sizes)) * power_of_two(sizes.max(), _SHORTEST)
        if 2 * cells > shapes.scale * budget:  # each cell's activations are kept, padding too
            budget //= 4
    for rows, n_real, length in shapes.groups(sizes, budget, waste, lengths, least):
        places = numpy.arange(length)
        pieces = firsts[rows, None] + (places - len(prefix))
        past_end = pieces - ends[rows, None]
        closing = numpy.minimum(past_end, len(suffix)) + (n_pieces + len(prefix))
        pieces = numpy.where(past_end < 0, pieces, closing)
        pieces[:, : len(prefix)] = places[: len(prefix)] + n_pieces
        own_ids, own_cases, owners = table.take(pieces, 1)
        if len(windows) > len(starts):
            owners[(owners < windows[rows, 2:3]) | (owners >= windows[rows, 3:])] = -1
        owners[n_real:] = -1
        mask = (past_end < len(suffix)).astype("int64")
        sequences.append(Sequences(own_ids, mask, own_cases, owners))
    return sequences, counts


def _windows(words: Words, text: Ints | None, reach: int, shapes: Shapes) -> list[Windows]:
    opens = numpy.zeros(len(words), "bool")
    opens[words.starts] = True
    if text is None:
        cut = span_windows(words.bounds, words.starts, WINDOW_WORDS, reach)
    else:
        cut = span_windows([0, len(text)], opens[text].nonzero()[0], WINDOW_WORDS, reach)
    starts, ends, _, core_ends = cut.T
    sizes, groups = ends - starts, []
    longest = _round_up(WINDOW_WORDS + reach, _SHORTEST)
    lengths = longest if shapes.is_train else _SHORTEST // 2, longest
    budget, least = round(shapes.window_share * _WINDOW_BUDGET), 4 * shapes.n_words(words)
    for rows, n_real, length in shapes.groups(sizes, budget, WINDOW_WORDS, lengths, least):
        within = numpy.arange(length)
        is_word = within < sizes[rows, None]
        places = (starts[rows, None] + within) * is_word
        places = places if text is None else text[places]
        sentences = numpy.where(is_word, (opens[places] | (within == 0)).cumsum(1), -1)
        owned = core_ends[rows] - starts[rows]
        owned[n_real:] = 0
        groups.append(Windows(places, sentences, owned, is_fixed=shapes.is_fixed))
    return groups


def sentence_cuts(words: Words) -> tuple[Ints, Ints]:
    """Give each sentence's first word and its length. A long one counts as several."""
    firsts, ends = words.starts, numpy.concatenate([words.starts[1:], [len(words)]])
    if (n_cuts := -((firsts - ends) // WINDOW_WORDS)).max() > 1:
        firsts, ends = firsts.repeat(n_cuts) + counted(n_cuts) * WINDOW_WORDS, ends.repeat(n_cuts)
    return firsts, numpy.minimum(ends - firsts, WINDOW_WORDS)


def sentences_in(windows: Windows) -> tuple[Ints, Ints]:
    """Give the same for as much of each sentence as the windows hold, window by window."""
    sentences = windows.sentences
    opens, is_word = numpy.ones(sentences.shape, "bool"), sentences >= 0
    opens[:, 1:] = sentences[:, 1:] != sentences[:, :-1]
    places, starts = windows.places[is_word], opens[is_word].nonzero()[0]
    return places[starts], numpy.concatenate([starts[1:], [len(places)]]) - starts


def _steps(firsts: Ints, lengths: Ints, inputs: Inputs, n_words: int, shapes: Shapes) -> Steps:
    tied = inputs.sequences[0].ids.shape[1] if shapes.is_train and inputs.sequences else 0
    n_steps = shapes.size(shapes.rounded(lengths.max(), 16), max(tied, _SHORTEST))
    least = shapes.is_train * 2 * n_words // n_steps
    return pack_rows(firsts, lengths, n_steps, partial(shapes.size, least=max(least, 1)))


def _with_steps(
    groups: list[Windows], inputs: Inputs, n_words: int, shapes: Shapes
) -> tuple[list[Windows], Steps]:
    """Windows overlap, and a sentence that two of them hold whole is read once."""
    firsts, lengths = numpy.concatenate([sentences_in(x) for x in groups], 1)
    if len(lengths) == 1:
        words, cells = _steps(firsts, lengths, inputs, n_words, shapes)
    else:
        keys = firsts * (n_words + 1) + lengths
        _, distinct, rows = numpy.unique(keys, return_index=True, return_inverse=True)
        words, cells = _steps(firsts[distinct], lengths[distinct], inputs, n_words, shapes)
        starts = lengths[distinct].cumsum() - lengths[distinct]
        cells = cells[starts[rows].repeat(lengths) + counted(lengths)]
    placed = []
    for windows in groups:
        own, is_word = numpy.zeros_like(windows.places), windows.sentences >= 0
        count = numpy.count_nonzero(is_word)
        own[is_word], cells = cells[:count], cells[count:]
        placed.append(windows._replace(cells=own))
    return placed, Steps(words)
