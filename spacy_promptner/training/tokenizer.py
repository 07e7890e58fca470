"""The registered callback that fits a pipeline's tokenizer to its training data."""

import warnings
from collections.abc import Callable

from spacy.language import Language
from spacy.training.callbacks import create_copy_from_base_model
from spacy.util import registry

from ..data.corpus import spans_keys
from ..preprocess.infixes import add_infixes, find_infixes, takes_infixes
from .examples import corpus_block, iter_examples


@registry.callbacks("spacy-promptner.fit_tokenizer.v1")
def make_fit_tokenizer_v1(
    infixes: list[str] | None = None, source: str | None = None
) -> Callable[[Language], Language]:
    """Make the tokenizer split where the gold does, before the components are initialised.

    infixes: The rules to add. By default they are found in the training corpus, if there is one.
    source: A pipeline whose tokenizer to start from.
    """

    def fit_tokenizer(nlp: Language) -> Language:
        if source is not None:
            create_copy_from_base_model(tokenizer=source)(nlp)
        add_infixes(nlp.tokenizer, needed_infixes(nlp) if infixes is None else infixes)
        return nlp

    return fit_tokenizer


def needed_infixes(nlp: Language) -> list[str]:
    """Read the training corpus, and give the rules that the tokenizer lacks for it."""
    if not takes_infixes(nlp.tokenizer) or corpus_block(nlp, "train").get("path") is None:
        return []
    with warnings.catch_warnings(action="ignore"):  # the reading for training gives them
        return find_infixes(iter_examples(nlp, "train"), spans_keys(nlp))
