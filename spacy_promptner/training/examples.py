"""A config's corpora as examples. The files are read once, and augmented as often as needed."""

from collections.abc import Iterator
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example

from ..data.corpus import augmented
from ..preprocess.gold import prepare


def corpus_block(nlp: Language, corpus: str) -> dict[str, Any]:
    """Copy the settings of the "train" or the "dev" corpus."""
    config = nlp.config.interpolate()
    return dict(util.dot_to_object(config, config["training"][f"{corpus}_corpus"]))


def read_examples(nlp: Language, corpus: str) -> list[Example]:
    """Read a corpus for many epochs. Its references must not be changed."""
    return prepare(iter_examples(nlp, corpus))


def iter_examples(nlp: Language, corpus: str) -> Iterator[Example]:
    """Read a corpus without its augmenter."""
    block = corpus_block(nlp, corpus)
    if "augmenter" in block:
        block["augmenter"] = None
    return iter(resolve(block)(nlp))


def augmenter_of(nlp: Language, corpus: str) -> Any:
    return resolve(corpus_block(nlp, corpus).get("augmenter"))


def augment(nlp: Language, augmenter: Any, examples: list[Example]) -> list[Example]:
    """An augmenter gets plain copies, since it may change what it is given."""
    if augmenter is None:
        return examples
    return [new for example in examples for new in augmented(nlp, augmenter, example.copy())]


def resolve(block: Any) -> Any:
    """Build one registered function, and not its neighbours: the dev corpus may have no path."""
    return util.registry.resolve({"block": block})["block"]
