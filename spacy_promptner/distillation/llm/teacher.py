"""An LLM behind the interface of every teacher."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...core.defaults import SPANS_KEY
from ...core.entities import Entity
from ...data.corpus import read_for, warn_of
from ...data.log import Log, quote
from ...preprocess.fingerprints import sentence_keys
from ...util.extras import require_extra
from ...util.terminal import show
from ..interface import Labelled
from ..passages import cut_passages, on_letters, to_letters
from ..renaming import Renaming
from .alignment import align
from .missed import Habits
from .options import LLM

MISSED = "their entities count as missed"
_LOST = "mentions that a reply lists twice, or that lack their words or label"
_AGAIN = "To ask for just those again, run this with another --llm-batch or --llm-max-tokens."


class Found(NamedTuple):
    """The entities of a whole text. problem: That of a passage of which nothing is known."""

    entities: list[Entity]
    problem: str


class LlmTeacher:
    """Making one checks the descriptions and the address, and sends nothing.

    nlp: Its tokenizer cuts texts into passages. key: That of the gold's spans.
    """

    def __init__(self, llm: LLM, path: Path, nlp: Language, key: str = SPANS_KEY) -> None:
        require_extra("llm", "--llm", "openai", "yaml")
        from .descriptions import read_descriptions

        self.llm, self.nlp, self._key = llm, nlp, key
        self.descriptions, self.cache = read_descriptions(path), llm.cache_folder(path)
        self.labels = list(self.descriptions.labels)
        llm.address()
        self._habits = Habits(nlp, [])
        if llm.examples:
            gold, log = Path(llm.examples).expanduser(), Log()
            docs = read_for(nlp, gold, log, keys=[key], check_labels=False)
            warn_of(log)
            if not self.add_examples(docs):
                raise ValueError(
                    f"{llm.examples} has no short sentence with one of the labels "
                    f"{', '.join(self.labels)}. Give other --llm-examples, or none."
                )

    def add_examples(self, gold: Sequence[Doc], renaming: Renaming | None = None) -> int:
        """Put a few of the gold's sentences in the prompt, and count them."""
        from .examples import with_gold

        n_before = len(self.descriptions.examples)
        self.descriptions = with_gold(self.descriptions, gold, self._key, renaming)
        if n_added := len(self.descriptions.examples) - n_before:
            show(f"Sentences of the gold that every request shows as examples: {n_added}.")
        return n_added

    def count_shown(self, docs: Iterable[Doc]) -> int:
        """Count the sentences that are among the prompt's examples."""
        shown = sentence_keys(self.nlp.tokenizer(x.text) for x in self.descriptions.examples)
        return len(shown & sentence_keys(docs)) if shown else 0

    @property
    def identity(self) -> str:
        """Hash all that decides its answers. The address does not, so a server may move."""
        from .prompt import Prompt

        llm = self.llm
        question = [llm.model, Prompt(self.descriptions).opening, llm.batch, llm.max_tokens]
        return hashlib.sha256(json.dumps(question).encode()).hexdigest()

    def passages(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            with self.nlp.memory_zone():
                own = [passage.text for passage in cut_passages(self.nlp, text, 1.0)]
            yield from own

    @contextmanager
    def asked(self, passages: Callable[[], Iterable[str]]) -> Iterator[None]:
        """Get the replies for some passages. Within the block, those can be labelled."""
        from .asking import Asker
        from .prompt import Prompt

        with closing(Asker(self.llm, Prompt(self.descriptions), self.cache)) as asker:
            asker.ask_all(passages)
            self._asker, bill = asker, asker.bill
            self.words_per_second = round(bill.n_words / bill.seconds) if bill.n_words else 0
            yield

    def learn_habits(self, passages: Iterable[str]) -> None:
        """See what it marks in these, so that `label` can doubt what it leaves out."""
        answers = ((text, self._aligned(text)) for text in passages)
        self._habits = Habits(self.nlp, [pair for pair in answers if not pair[1].problem])

    def label(self, texts: Sequence[str]) -> list[Labelled]:
        return [self._habits.with_doubts(text, self._aligned(text)) for text in texts]

    def find(self, text: str) -> Found:
        """Join the answers for a text's passages, which differ from it only in whitespace."""
        entities, n_letters, problem = [], 0, ""
        for passage in self.passages([text]):
            labelled, at = self._aligned(passage), to_letters(passage, n_letters)
            entities += [entity.moved(at.__getitem__) for entity in labelled.entities]
            n_letters, problem = at[-1], problem or labelled.problem
        return Found(on_letters(text, entities), problem)

    def flaws(self, passages: Iterable[str], outcome: str) -> list[str]:
        """Count the unusable replies by their cause. outcome: What becomes of their passages."""
        counts, first, n_all, n_lost = Counter[str](), dict[str, str](), 0, 0
        for text in passages:
            n_all += 1
            if isinstance(answer := self._asker.answer(text), str):
                counts[answer] += 1
                first.setdefault(answer, text)
            elif lost := len(answer) - len(align(text, answer, self.labels).entities):
                n_lost += lost
                first.setdefault(_LOST, text)
        lines = [
            f"For {n:,} of {n_all:,} passages the reply {problem}, so {outcome}. See "
            f"{quote(first[problem])}"
            for problem, n in counts.most_common()
        ]
        lines += [_AGAIN] * bool(lines)
        if n_lost:
            lines.append(f"Left out: {_LOST} ({n_lost:,}). See {quote(first[_LOST])}")
        return lines

    def _aligned(self, text: str) -> Labelled:
        answer = self._asker.answer(text)
        if isinstance(answer, str):
            return Labelled.unknown(text, answer)
        return align(text, answer, self.labels)
