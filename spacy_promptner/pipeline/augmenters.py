"""The registered augmenters."""

from collections.abc import Callable, Iterator

from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example
from spacy.util import registry

from ..core.defaults import SPANS_KEY
from ..core.parts import entity_parts, parts_key


@registry.augmenters("spacy-promptner.give_spans.v1")
def make_give_spans_v1(
    component: str = "splitner",
) -> Callable[[Language, Example], Iterator[Example]]:
    """Put the gold spans, without their labels, where the component looks for candidates."""

    def give_spans(nlp: Language, example: Example) -> Iterator[Example]:
        settings = nlp.get_pipe_config(component)
        doc, spans = example.predicted, example.reference.spans.get(settings["spans_key"], ())
        gold = [span for span in spans if len(entity_parts(span)) == 1]
        aligned = example.get_aligned_spans_y2x(gold, allow_overlap=True)
        if (key := settings.get("candidates_key")) is not None:
            doc.spans[key] = [Span(doc, span.start, span.end) for span in aligned]
        yield example

    return give_spans


@registry.augmenters("spacy-promptner.repeat_discontinuous.v1")
def make_repeat_discontinuous_v1(
    times: int = 4, spans_key: str = SPANS_KEY
) -> Callable[[Language, Example], Iterator[Example]]:
    """Give an example several times if it has a discontinuous entity, since those are rare."""
    if times < 1:
        raise ValueError(f"The augmenter has times = {times}. Set at least 1.")

    def repeat_discontinuous(nlp: Language, example: Example) -> Iterator[Example]:
        yield example
        if example.reference.spans.get(parts_key(spans_key)):
            yield from (example.copy() for _ in range(times - 1))

    return repeat_discontinuous
