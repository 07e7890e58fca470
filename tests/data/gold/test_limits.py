"""Long words, on which spaCy's tokenizer may take quadratic time."""

import base64
import json
import random

import pytest
from writers import lines

BLOB = base64.b64encode(random.Random(0).randbytes(70_000)).decode()
REFUSED = {
    "colons": "a:" * 49_000,
    "digits": "1:" * 20_000 + "1.1",
    "hosts": "a:" * 600 + "@a" * 10_000,
    "many words": " ".join(f"{'a:' * 2_000}{i}" for i in range(24)),
    "one word many times": " ".join(["a:" * 2_000] * 24),
    "symbols many times": " ".join(["!" * 900] * 100),
    "dots": ("a" + "." * 900) * 100 + "a" + "!" * 29,
}
READ = {
    "blob": f"data:image/png;base64,{BLOB}==",
    "url": f"(https://example.com:8080/a?{'&'.join(f't{i}=12:30:{i}' for i in range(400))}).",
    "json": json.dumps([{"id": i, "to": "a@b.org"} for i in range(300)], separators=(",", ":")),
    "addresses": " ".join(f"2001:db8:0:0:0:0:0:{i:x}" for i in range(2_000)),
    "rules": "\n".join(["=" * 250] * 100),
    "other separators": " ".join(f"1{mark}" * 2_000 for mark in "@.,/;=_"),
}


def record(text):
    return lines([{"text": f"Ada {text}", "label": [[0, 3, "PER"]]}])


@pytest.mark.parametrize("name", REFUSED)
def test_words_that_would_hold_the_tokenizer_up_are_refused(read, name):
    with pytest.raises(ValueError, match=r"line 1: the text is past a limit, with too many"):
        read(record(REFUSED[name]))


@pytest.mark.parametrize("name", READ)
def test_the_long_words_of_real_text_are_read(read, name):
    assert read(record(READ[name]))[0] == [[("Ada", "PER")]]
    assert read.docs[0].text == f"Ada {READ[name]}"


@pytest.mark.parametrize("word", ["!" * 1_000, "1:@" * 1_100], ids=["symbols", "colons"])
def test_texts_that_are_each_within_the_limit_count_together(read, word):
    assert read(record(word))[0] == [[("Ada", "PER")]]
    with pytest.raises(ValueError, match=r"line 2: the text is past a limit, with too many"):
        read(record("left.") + "".join(record(f"{i} {word}") for i in range(30)))
