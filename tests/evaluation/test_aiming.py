"""`tune` with an aim, and the pipelines that it leaves."""

import re
import shutil

import numpy
import pytest
import spacy
import srsly
from spacy.cli.find_threshold import find_threshold
from spacy.tokens import Span
from support import cli, contents, drawn_gold, examples_of, kills, read_jsonl, restore, unsure

from spacy_promptner.core.aims import Aim
from spacy_promptner.core.decoding import Candidates, as_spans
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.evaluation.aiming import meet_aim
from spacy_promptner.evaluation.sweep import Sweep
from spacy_promptner.evaluation.tuning import tune_for_aim
from spacy_promptner.pipeline.serialization import state

pytestmark = pytest.mark.xdist_group("aims")
AIM = "PER=0.85,0.5"


@pytest.fixture(scope="module")
def source(released):
    return unsure(released("promptner_default"))


@pytest.fixture(scope="module")
def gold(source):
    return drawn_gold(source, 200)


@pytest.fixture(scope="module")
def dev(gold, tmp_path_factory):
    write_docs(gold, path := tmp_path_factory.mktemp("aims") / "dev.spacy")
    return path


@pytest.fixture(scope="module")
def tuned(source, dev):
    """A pipeline in which PER has a threshold of its own, to be read only."""
    model = shutil.copytree(source, dev.with_name("tuned"))
    said = cli("promptner", "tune", model, dev, "--min-recall", AIM)
    assert "a recall of 85% for PER and 50% overall, is met" in said
    return model


@pytest.fixture
def copy(tuned, tmp_path):
    return shutil.copytree(tuned, tmp_path / "model")


@pytest.fixture(scope="module")
def sweep(source, gold):
    nlp = spacy.load(source)
    return Sweep(nlp, "promptner", examples_of(nlp, gold))


def measured(nlp, gold, metric):
    scores = nlp.evaluate(examples_of(nlp, gold))
    by_label = {label: x[metric[0]] for label, x in scores["spans_sc_per_type"].items()}
    return by_label | {None: scores[f"spans_sc_{metric[0]}"]}


def scored(nlp, gold):
    docs = list(nlp.pipe(doc.text for doc in gold[:40]))
    spans = [(i, span) for i, doc in enumerate(docs) for span in doc.spans["sc"]]
    return {(i, x.start, x.end, x.label_): x._.entity_score for i, x in spans}


@pytest.mark.parametrize(
    "aim",
    [
        Aim("recall", {None: 0.92}),
        Aim("recall", {"PER": 0.85, None: 0.93}),
        Aim("precision", {None: 0.75}),
        Aim("precision", {"PER": 0.75}),
    ],
    ids=str,
)
def test_an_aim_is_met_as_stated_and_holds_on_other_text(source, gold, sweep, aim):
    aimed, nlp = meet_aim(sweep, aim), spacy.load(source)
    nlp.get_pipe("promptner").cfg |= {"aimed": aimed, "threshold": aimed.threshold}
    assert aimed.of(sweep.pipe.labels) != sweep.best_threshold()
    assert aimed.label_thresholds.keys() <= aim.goals.keys()
    here, there = (measured(nlp, x, aim.metric) for x in (gold, drawn_gold(source, 200, seed=1)))
    for standing in aimed.standings:
        assert standing.least <= standing.assured < standing.reached
        assert standing.reached == pytest.approx(here[standing.label])
        assert there[standing.label] >= standing.least


def test_the_threshold_moves_no_further_than_the_aim_needs(sweep):
    assert meet_aim(sweep, Aim("recall", {"PER": 0.2, None: 0.2}))[:2] == (
        sweep.best_threshold(),
        {},
    )
    found = [meet_aim(sweep, Aim("recall", {None: least})) for least in (0.92, 0.94, 0.96)]
    assert found[0].threshold > found[1].threshold > found[2].threshold
    assert all(x.standings[0].assured < x.standings[0].least + 0.015 for x in found)


def test_a_model_that_ranks_its_spans_meets_an_aim_too(released):
    model = unsure(released("promptner_paper"), 0.02)
    nlp, gold = spacy.load(model), drawn_gold(model, 60)
    aimed = meet_aim(Sweep(nlp, "promptner", examples_of(nlp, gold)), Aim("recall", {"PER": 0.8}))
    nlp.get_pipe("promptner").cfg |= {"aimed": aimed, "threshold": aimed.threshold}
    assert aimed.standings[0].reached == pytest.approx(measured(nlp, gold, "recall")["PER"])
    assert not aimed.shortfall


@pytest.mark.parametrize(("least", "strength"), [(0.2, 3), (0.8, 6), (0.999, 3)])
def test_repeats_get_their_full_strength_only_if_that_meets_the_aim(source, least, strength):
    """The second Ada of each Doc loses to another label, whatever the threshold."""
    nlp = spacy.load(source)
    pipe, gold = nlp.get_pipe("promptner"), nlp.make_doc("Ada met nobody today. " * 2)
    gold.spans["sc"] = [Span(gold, i, i + 1, "PER") for i in (0, 5)]
    assert pipe.labels == ("LOC", "PER")

    def launch(batch):
        starts = range(0, batch.words.bounds[-1], 5)
        scores = numpy.array([[0, 0.9], [0.55, 0.03]] * len(batch.docs), "float32")
        return lambda: Candidates(as_spans((i, i + 1) for i in starts), scores)

    pipe.model.launch, pipe.cfg["tuned_repeats"] = launch, 3
    sweep = Sweep(nlp, "promptner", examples_of(nlp, [gold] * 30))
    aimed = tune_for_aim(sweep, Aim("recall", {None: least}))
    assert (pipe.decoder.repeats, bool(aimed.shortfall)) == (strength, least == 0.999)


def test_the_saved_pipeline_meets_the_aim_and_its_card_and_scores_say_so(tuned, gold):
    nlp = spacy.load(tuned)
    pipe, recall = nlp.get_pipe("promptner"), measured(nlp, gold, "recall")
    assert recall["PER"] > 0.85
    assert nlp.meta["performance"]["spans_sc_r"] == pytest.approx(recall[None])
    low, usual = pipe.threshold["PER"], pipe.threshold["LOC"]
    found = scored(nlp, gold)
    assert low < min(x for key, x in found.items() if key[3] == "PER") < usual
    assert usual < min(x for key, x in found.items() if key[3] == "LOC")
    card = (tuned / "README.md").read_text()
    assert "| Aim | At least a recall of 85% for PER and 50% overall. It is met" in card
    assert f"| Threshold | {usual} (PER {low}) |" in card
    again = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert again.get_pipe("promptner").threshold == pipe.threshold


def test_a_threshold_of_the_users_is_for_every_label(tuned, gold, tmp_path):
    nlp = spacy.load(tuned)
    pipe = nlp.get_pipe("promptner")
    nearly = round(pipe.cfg["threshold"], 2)  # the likeliest to be taken for the tuned one
    given = spacy.load(tuned, config={"components.promptner.threshold": nearly})
    pipe.cfg["threshold"] = 0.0
    expected = {key: x for key, x in scored(nlp, gold).items() if x > nearly}
    assert scored(given, gold) == expected
    pipe.cfg["threshold"] = nearly
    nlp.to_disk(tmp_path)
    assert scored(spacy.load(tmp_path), gold) == expected
    assert "It is not known to be met" in (tmp_path / "README.md").read_text()


@pytest.mark.slow
def test_find_threshold_tries_each_threshold_on_every_label(tuned, dev, gold):
    *_, scores = find_threshold(tuned, dev, "promptner", "threshold", "spans_sc_r", n_trials=3)
    nlp = spacy.load(tuned)
    nlp.get_pipe("promptner").cfg |= {"aimed": None, "threshold": 0.5}
    assert scores[0.5] == pytest.approx(measured(nlp, gold, "recall")[None])
    assert scores[1.0] == 0


@pytest.mark.slow
def test_tune_keeps_the_aim_until_it_is_replaced_or_dropped(copy, dev):
    def after(*flags):
        cli("promptner", "tune", copy, dev, *flags)
        pipe = spacy.load(copy).get_pipe("promptner")
        return pipe.cfg["aim"], pipe.threshold

    before = spacy.load(copy).get_pipe("promptner").threshold
    assert after() == (Aim.parse(AIM, None), before)
    aim, high = after("--min-precision", 0.75)
    assert aim == Aim("precision", {None: 0.75})
    assert after("--min-recall", "none")[0] is None
    assert high > spacy.load(copy).get_pipe("promptner").threshold
    assert "Aim" not in (copy / "README.md").read_text()


def test_a_release_that_would_ignore_the_thresholds_refuses_the_pipeline(
    released, source, dev, tmp_path, monkeypatch
):
    """`tune` leaves the format of an old pipeline alone, unless labels get thresholds."""
    old = shutil.copytree(source, tmp_path / "old")
    path = old / "promptner/cfg"
    first = srsly.read_json(released("promptner_default") / "promptner/cfg")
    srsly.write_json(path, first | {"checksums": {}})
    assert spacy.load(old).get_pipe("promptner").cfg["aim"] is None
    cli("promptner", "tune", old, dev, "--min-recall", 0.9)
    assert srsly.read_json(path)["format"] == 1
    cli("promptner", "tune", old, dev, "--min-recall", AIM)
    spacy.load(old).to_disk(tmp_path / "again")
    monkeypatch.setattr(state, "FORMAT_VERSION", 5)
    for model in old, tmp_path / "again":
        with pytest.raises(ValueError, match="Upgrade spacy-promptner"):
            spacy.load(model)


@pytest.mark.slow
def test_a_kill_leaves_the_old_thresholds_or_the_new(copy, dev):
    def thresholds():
        return spacy.load(copy).get_pipe("promptner").threshold

    old = thresholds()
    with kills(copy) as states:
        cli("promptner", "tune", copy, dev, "--min-precision", "PER=0.75")
    new = thresholds()
    for left in states:
        restore(copy, left)
        assert thresholds() in (old, new)


def test_too_little_dev_data_stops_with_an_aim_that_it_supports(copy, gold, tmp_path):
    write_docs(gold[:20], small := tmp_path / "small.spacy")
    before = contents(copy)
    said = cli("promptner", "tune", copy, small, "--min-recall", 0.95, fails=True)
    assert contents(copy) == before
    assert "The best recall overall is 100.0%" in said
    assert "An aim of 0.95 takes dev data with at least 110." in said
    cli(
        "promptner", "tune", copy, small, "--min-recall", re.search(r"supports ([\d.]+\d)", said)[1]
    )


@pytest.mark.slow
def test_an_aim_beyond_the_model_stops_with_the_best_that_can_be_had(copy, nested_corpus):
    said = cli("promptner", "tune", copy, nested_corpus[0], "--min-recall", 0.95, fails=True)
    assert "takes a better model" in said
    nlp = spacy.load(copy, config={"components.promptner.threshold": 0.001})
    examples = list(spacy.training.Corpus(nested_corpus[0])(nlp))
    stated = float(re.search(r"overall is ([\d.]+)%", said)[1])
    assert stated == pytest.approx(100 * nlp.evaluate(examples)["spans_sc_r"], abs=3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--min-recall", "per=0.9"], "names ['per'], but the model's labels are ['LOC', 'PER']"),
        (["--min-recall", 0.9, "--min-precision", 0.9], "Give one"),
        (["--min-recall", 95], "such as 0.95"),
    ],
)
def test_a_bad_aim_stops_before_any_prediction(tuned, dev, flags, cause, monkeypatch):
    monkeypatch.delattr(Sweep, "__init__")
    assert cause in cli("promptner", "tune", tuned, dev, *flags, fails=True)


def test_report_scores_with_each_labels_threshold(tuned, dev, tmp_path):
    said = cli("promptner", "report", tuned, dev, "--json", tmp_path / "report.json")
    report, nlp = srsly.read_json(tmp_path / "report.json"), spacy.load(tuned)
    assert f"(PER {nlp.get_pipe('promptner').threshold['PER']})" in said
    assert report["scores"]["r"] == pytest.approx(nlp.meta["performance"]["spans_sc_r"])


@pytest.mark.slow
def test_annotate_and_select_use_each_labels_threshold(tuned, gold, tmp_path):
    srsly.write_jsonl(texts := tmp_path / "texts.jsonl", [{"text": x.text} for x in gold[:40]])
    pipe = (nlp := spacy.load(tuned)).get_pipe("promptner")
    for command, *flags in ["annotate"], ["select", "--n", 40]:
        cli("promptner", command, tuned, texts, output := tmp_path / f"{command}.jsonl", *flags)
        spans = [span for record in read_jsonl(output) for span in record["spans"]]
        assert all(x["score"] >= pipe.threshold[x["label"]] for x in spans)
        assert any(x["score"] < pipe.cfg["threshold"] for x in spans)
        assert command == "select" or len(spans) == len(scored(nlp, gold))
