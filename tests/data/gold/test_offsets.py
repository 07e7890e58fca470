"""Offsets in a file that does not repeat its mentions' text."""

import pytest
from writers import lines

TEXT = "Zo\u00eb Brandt left Malm\u00f6 for Bergen today."
MENTIONS = [("Zo\u00eb Brandt", "PER"), ("Malm\u00f6", "LOC"), ("Bergen", "LOC")]
SMILE = "\U0001f642"


def export(text, mentions, count=len, shifts=(0, 0)):
    spans = []
    for mention, label in mentions:
        start = count(text[: text.index(mention)])
        spans.append([start + shifts[0], start + count(mention) + shifts[1], label])
    return lines([{"text": text, "label": spans}])


def in_utf16(text):
    return len(text.encode("utf-16-le")) // 2


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("inclusive", export(TEXT, MENTIONS, shifts=(0, -1))),
        ("from-1", export(TEXT, MENTIONS, shifts=(1, 1))),
        ("from-1-inclusive", export(TEXT, MENTIONS, shifts=(1, 0))),
        ("bytes", export(TEXT, MENTIONS, lambda text: len(text.encode()))),
        ("tokens", export(TEXT, MENTIONS, lambda text: len(text.split()))),
    ],
)
def test_another_counting_stops_with_the_flag_that_reads_it(read, flag, content):
    with pytest.raises(ValueError, match=rf"corpus, line 1: .* Add --offsets {flag} if"):
        read(content)
    assert read(content, offsets=flag)[0] == [MENTIONS]


def test_offsets_may_count_a_records_own_tokens(read):
    span = {"start": 2, "end": 4, "label": "PER"}
    content = lines(
        [
            {
                "text": "Well, Ada Byron.",
                "tokens": ["Well", ",", "Ada", "Byron", "."],
                "spans": [span],
            }
        ]
    )
    with pytest.raises(ValueError, match="--offsets tokens"):
        read(content)
    assert read(content, offsets="tokens")[0] == [[("Ada Byron", "PER")]]


def test_inclusive_ends_of_tokens_need_the_flag(read):
    entities = [{"start": 0, "end": 1, "type": "PER"}, {"start": 3, "end": 3, "type": "LOC"}]
    content = lines([{"tokens": ["Ada", "Byron", "saw", "Rome"], "entities": entities}])
    with pytest.raises(ValueError, match="--offsets inclusive"):
        read(content)
    assert read(content, offsets="inclusive")[0] == [[("Ada Byron", "PER"), ("Rome", "LOC")]]


def test_spans_that_rightly_end_before_their_word_can_be_kept(read):
    mentions = [("Anna", "PER"), ("Berlin", "LOC")]
    assert read(export("Annas und Berlins Zeit", mentions), offsets="characters")[0] == [mentions]


@pytest.mark.parametrize("count", [len, in_utf16])
def test_one_span_that_cuts_a_word_does_not_hide_how_an_emoji_counts(read, count):
    mentions = [("Bo", "PER"), ("Bergen", "LOC")]
    assert read(export(f"{SMILE} Bo was at #Bergen2030", mentions, count))[0] == [mentions]


def test_a_record_that_fits_both_countings_goes_with_its_file(read):
    clear, unclear = [("Bergen", "LOC")], [("B", "GRADE")]
    content = export(f"{SMILE} to Bergen now", clear, in_utf16)
    content += export(f"{2 * SMILE} B C", unclear, in_utf16)
    assert read(content)[0] == [clear, unclear]


def test_an_emoji_in_text_without_spaces_needs_the_flag(read):
    mentions = [("\u5317\u4eac", "LOC")]
    content = export(f"{SMILE}\u6211\u5728\u5317\u4eac\u5de5\u4f5c\u4e86", mentions, in_utf16)
    with pytest.raises(ValueError, match="--offsets utf-16"):
        read(content)
    assert read(content, offsets="utf-16")[0] == [mentions]
