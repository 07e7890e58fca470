"""A config's corpora as examples. The files are read once, and augmented as often as needed."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spacy import util
from spacy.language import Language
from spacy.training import Example

from ..data.corpus import augmented, spans_keys
from ..data.layouts import check_layouts, with_layouts
from ..preprocess.gold import prepare


def corpus_block(nlp: Language, corpus: str) -> dict[str, Any]:
    """Copy the settings of the "train" or the "dev" corpus."""
    config = nlp.config.interpolate()
    return dict(util.dot_to_object(config, config["training"][f"{corpus}_corpus"]))


def read_examples(nlp: Language, corpus: str) -> list[Example]:
    """Read a corpus for many epochs. Its references must not be changed."""
    return prepare(iter_examples(nlp, corpus))


def iter_examples(nlp: Language, corpus: str) -> Iterator[Example]:
    """Read a corpus without its `Augmentation`."""
    block = corpus_block(nlp, corpus)
    block |= {name: None for name in ("augmenter", "layouts") if name in block}
    return iter(resolve(block)(nlp))


class Augmentation(NamedTuple):
    """The settings of a corpus that give other examples in each epoch, and its gold's keys."""

    augmenter: Any = None
    layouts: Sequence[str] = ()
    keys: Sequence[str] = ()

    @classmethod
    def of(cls, nlp: Language, corpus: str) -> "Augmentation":
        block = corpus_block(nlp, corpus)
        layouts = () if block.get("gold_preproc") else block.get("layouts") or ()
        check_layouts(layouts)
        keys = [block["spans_key"]] if block.get("spans_key") else spans_keys(nlp)
        return cls(resolve(block.get("augmenter")), layouts, keys)

    def apply(self, nlp: Language, examples: list[Example]) -> list[Example]:
        """An augmenter gets plain copies, since it may change what it is given."""
        if self.layouts:
            examples = list(with_layouts(nlp, examples, self.layouts, self.keys))
        if self.augmenter is None:
            return examples
        return [new for x in examples for new in augmented(nlp, self.augmenter, x.copy())]


def resolve(block: Any) -> Any:
    """Build one registered function, and not its neighbours: the dev corpus may have no path."""
    return util.registry.resolve({"block": block})["block"]
