"""The registered augmenter that stands in for a component that finds spans."""

from collections.abc import Callable, Iterator

from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example
from spacy.util import registry

from ..core.parts import entity_parts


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
