import numpy
import pytest
import spacy
from scipy.stats import binomtest, norm
from spacy.training import Example

from spacy_promptner.core.entities import Entity
from spacy_promptner.data.records import DOCUMENT
from spacy_promptner.evaluation.margins import Clusters, fewest_trials, measure


def alone(n):
    return numpy.zeros((0, n), "int64")


def test_independent_trials_get_wilsons_interval_with_twice_the_variance():
    hits = numpy.arange(200) < 180
    level = 1 - 2 * norm.sf(2**0.5 * norm.isf(0.05))
    expected = binomtest(180, 200).proportion_ci(level, "wilson").low
    assert measure(hits, alone(200), 0.05).assured == pytest.approx(expected)


def test_the_amount_that_is_said_to_be_needed_is_just_enough():
    hits = numpy.arange(100) < 93
    assert 6 < measure(hits, alone(100), 0.05).growth(0.9) + 1 < 7
    rates = [measure(numpy.tile(hits, k), alone(100 * k), 0.05) for k in (5, 6)]
    assert rates[0].assured < 0.9 < rates[1].assured
    n = fewest_trials(0.95, 0.05)
    flawless = [measure(numpy.ones(k, "bool"), alone(k), 0.05).assured for k in (n - 1, n)]
    assert flawless[0] < 0.95 <= flawless[1]


def test_where_documents_differ_only_the_margin_of_clusters_holds_on_new_ones():
    rng, documents = numpy.random.default_rng(0), numpy.arange(12).repeat(100)
    held = []
    for _ in range(400):
        dev, other = (rng.random(1200) < rng.beta(16, 4, 12)[documents] for _ in range(2))
        ways = documents[None], alone(1200)
        held.append([other.mean() >= measure(dev, x, 0.05).assured for x in ways])
    clustered, binomial = numpy.mean(held, 0)
    assert 0.92 < clustered < 0.99
    assert binomial < 0.85


def test_mentions_belong_together_by_document_by_place_and_by_name():
    nlp = spacy.blank("en")
    docs = [nlp(text) for text in ("Ada met Bo", "A DA left us", "Bo came too")]
    docs[0].user_data[DOCUMENT] = docs[1].user_data[DOCUMENT] = "first"
    mentions = [(0, 0, 3), (0, 6, 8), (1, 0, 3), (2, 0, 2)]
    clusters = Clusters([Example(doc, doc) for doc in docs])
    found = clusters.of([(i, Entity(start, end, "PER")) for i, start, end in mentions])
    assert found.tolist() == [[0, 0, 0, 1], [0, 2, 3, 6], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("n_docs", "n_words", "n_stretches"), [(20, 200, 1), (20, 20, 10), (2, 2000, 2)]
)
def test_stretches_stand_in_only_for_documents_that_are_short_or_few(n_docs, n_words, n_stretches):
    doc = spacy.blank("en")("word " * n_words)
    clusters = Clusters([Example(doc, doc)] * n_docs)
    _, stretches, _ = clusters.of([(i, Entity(0, 4, "PER")) for i in range(n_docs)])
    assert len(set(stretches)) == n_stretches
