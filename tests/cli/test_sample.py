from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Span
from spacy.vocab import Vocab
from support import cli, offsets, toy_docs

from spacy_promptner.data.io.docbins import read_docs, write_docs
from spacy_promptner.data.stats.sampling import sample_shots


@given(
    st.lists(st.lists(st.sampled_from("AAAABBC"), max_size=4).map(Counter), max_size=30),
    st.integers(1, 6),
    st.integers(0, 5),
)
def test_a_sample_has_enough_of_each_label_and_no_text_to_spare(texts, shots, seed):
    def is_enough(chosen):
        counts = sum((texts[i] for i in chosen), Counter())
        return all(counts[label] >= min(n, shots) for label, n in sum(texts, Counter()).items())

    chosen = sample_shots(texts, shots, seed)
    assert is_enough(chosen)
    assert not any(is_enough(set(chosen) - {i}) for i in chosen)


def test_the_command_is_seeded_keeps_texts_whole_and_reports_a_rare_label(tmp_path):
    docs = toy_docs(80)
    for doc in docs[:2]:
        doc.spans["sc"].append(Span(doc, 1, 2, "RARE"))
    write_docs(docs, tmp_path / "all.spacy")

    def draw(seed):
        paths = tmp_path / "all.spacy", tmp_path / "few.spacy"
        output = cli("promptner", "sample", *paths, "--shots", 5, "--seed", seed)
        assert "fewer than 5 entities are kept whole: 'RARE' (2)" in output
        return [(doc.text, offsets(doc)) for doc in read_docs(paths[1], Vocab())]

    drawn = draw(1)
    assert drawn == draw(1) != draw(2)
    assert len(drawn) < 12
    assert all(text in [(doc.text, offsets(doc)) for doc in docs] for text in drawn)
    assert sum(label == "RARE" for _, spans in drawn for *_, label in spans) == 2


def test_data_without_entities_is_refused(tmp_path):
    (tmp_path / "none.jsonl").write_text('{"text": "Nobody came.", "spans": []}\n')
    paths = tmp_path / "none.jsonl", tmp_path / "few.spacy"
    assert "no entity to draw" in cli("promptner", "sample", *paths, "--shots", 5, fails=True)
    assert not paths[1].exists()
