"""Anchored prompts: proposed spans become the prompts that locate and type entities."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .discontinuous import GapHead, gap_loss
from .inputs import Found, Targets, Windows
from .interaction import Interaction
from .losses import type_loss, type_probabilities
from .lstm import SentenceLSTM
from .matching import match_each
from .network import SpanNetwork
from .proposer import Proposals, Proposer
from .spans import N_BUCKETS, bucket, fill_padding, pick, span_mean, top
from .surface import Spelling
from .word_tags import WordTags

_MIN_PROMPTS = 4
_PROMPTS_PER_WORD = 0.3
_MAX_PROMPTS_PER_WORD = 2
_SURE_PROMPT_LOGIT = -3.0  # a proposal above 5% gets a prompt, however many others do


class Prompts(NamedTuple):
    """What each prompt predicts.

    anchors (windows, prompts, 2): The first and last word of its proposal.
    mask (windows, prompts): False on padding.
    types (windows, prompts, labels): Log-odds against nil.
    starts, ends (windows, prompts, words): Log-probabilities of its first and last word.
    turns (windows, prompts): With a `GapHead`, how many prompts before it have its anchor.
    gaps: With one, gives that head's logits, given a covering span for each prompt.
    """

    anchors: Tensor
    mask: Tensor
    types: Tensor
    starts: Tensor
    ends: Tensor
    turns: Tensor | None = None
    gaps: Callable[[Tensor], Tensor] | None = None


class Anchored(SpanNetwork):
    """Propose, prompt, interact, then locate and type.

    A prompt reads only the sentences that its anchor touches, so a sentence gets the same
    treatment alone as inside a document.

    locates_only: Leave the type slots out, and score a prompt by its proposal and boundaries.
    n_sharing: As for `GapHead`. With 0 there is none, and every entity is contiguous.
    """

    def __init__(
        self,
        *,
        input_width: int,
        n_labels: int,
        multilabel: bool,
        width: int,
        layers: int,
        lstm: bool,
        tagging: float,
        locates_only: bool,
        characters: bool,
        n_gaps: int = 0,
        n_sharing: int = 0,
    ) -> None:
        super().__init__(input_width, n_gaps)
        self.multilabel, self.locates_only = multilabel, locates_only
        self.dropout = nn.Dropout()
        self.lstm = SentenceLSTM(input_width) if lstm else None
        self.proposer = Proposer(input_width, width)
        self.spelling = Spelling(input_width) if characters else None
        self.memory = nn.Sequential(nn.Linear(input_width, width), nn.LayerNorm(width))
        self.slots = nn.Linear(3 * input_width, 2 * width)
        self.locating = Interaction(width, layers=layers, heads=4, hidden_width=2 * width)
        self.typing = Interaction(width, layers=layers, heads=4, hidden_width=2 * width)
        self.start_head = _Boundary(width)
        self.end_head = _Boundary(width)
        self.type_head = nn.Linear(width, n_labels)
        self.tags = WordTags(input_width, n_labels, tagging) if tagging else None
        self.gap_head = GapHead(input_width, width, n_sharing) if n_sharing else None

    def label_rows(self) -> dict[str, Tensor]:
        rows = torch.arange(self.type_head.out_features)[:, None]
        return {"type_head": rows, **super().label_rows()}

    def word_features(
        self, states: Tensor, gaps: Tensor, *spellings: Tensor
    ) -> tuple[Tensor, Tensor]:
        states = self.add_gaps(states, gaps)
        if self.spelling is not None:
            states = states + self.spelling(*spellings[:2])
        return states, self.tag(states)

    def score_windows(self, *inputs: Tensor) -> Found:
        prompts, _ = self(Windows(*inputs))
        start, first = prompts.starts.max(-1)
        end, last = prompts.ends.max(-1)
        types = type_probabilities(prompts.types, multilabel=self.multilabel)
        spans = torch.stack([first, last], -1)
        found = spans, types * (start + end).exp()[..., None], prompts.mask
        return found if prompts.gaps is None else (*found, prompts.gaps(spans))

    def span_loss(self, windows: Windows, targets: Targets) -> tuple[Tensor, None]:
        prompts, proposals = self(windows, targets)
        loss = set_loss(prompts, targets, multilabel=self.multilabel, typed=not self.locates_only)
        return proposals.loss + loss, None

    def forward(self, windows: Windows, gold: Targets | None = None) -> tuple[Prompts, Proposals]:
        states = self.dropout(windows.states)
        if self.lstm is not None:
            states = self.lstm.add_to(windows._replace(states=states))
        proposals = self.proposer(windows._replace(states=states), gold)
        is_sure = (proposals.logits > _SURE_PROMPT_LOGIT) & proposals.mask
        counts = torch.minimum(is_sure.sum(1), _MAX_PROMPTS_PER_WORD * windows.owned)
        counts = torch.maximum(counts, (_PROMPTS_PER_WORD * windows.owned).long())
        chosen, mask = top(proposals.logits, proposals.mask, counts.clamp(min=_MIN_PROMPTS))
        turns, gaps, head = None, None, self.gap_head
        if head is not None:
            chosen, mask, turns = head.add_prompts(proposals, is_sure, chosen, mask)
        anchors = pick(proposals.spans, chosen)
        first, last = anchors.unbind(-1)

        from_sentence = pick(windows.sentences, first)[..., None]
        to_sentence = pick(windows.sentences, last)[..., None]
        sentences = windows.sentences[:, None]
        visible = (from_sentence <= sentences) & (sentences <= to_sentence)
        peers = (from_sentence <= to_sentence.mT) & (from_sentence.mT <= to_sentence)
        peers = peers & mask[:, None]

        features = [pick(states, first), pick(states, last), span_mean(states, anchors)]
        slots, types = (
            self.slots(torch.cat(features, -1)),
            pick(proposals.logits, chosen)[..., None],
        )
        if head is not None and turns is not None:
            slots = slots + nn.functional.embedding(turns, head.turns)
            types = types + nn.functional.embedding(turns, head.turn_bias)
        position_slots, type_slots = slots.chunk(2, -1)
        memory = self.memory(states)
        position_slots = self.locating(position_slots, memory, peers, visible)
        if head is not None:
            gaps = partial(head, position_slots, turns, head.words(states))
        if not self.locates_only:
            types = self.type_head(self.typing(type_slots, memory, peers, visible)) + types
        prompts = Prompts(
            anchors,
            mask,
            types=types,
            starts=self.start_head(position_slots, memory, first, visible),
            ends=self.end_head(position_slots, memory, last, visible),
            turns=turns,
            gaps=gaps,
        )
        return prompts, proposals


class _Boundary(nn.Module):
    """A softmax over words, biased by their distance from the anchor's own boundary."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        offsets = torch.arange(1 - N_BUCKETS, N_BUCKETS)
        self.distance_bias = nn.Parameter(5.0 * (offsets == 0) - 0.3 * offsets.abs())

    def forward(self, slots: Tensor, states: Tensor, anchor: Tensor, visible: Tensor) -> Tensor:
        logits = self.query(slots) @ self.key(states).mT / slots.shape[-1] ** 0.5
        distance = torch.arange(states.shape[1], device=anchor.device) - anchor[..., None]
        offsets = distance.sign() * bucket(distance.abs()) + N_BUCKETS - 1
        logits = logits + self.distance_bias.gather(0, offsets.flatten()).view_as(offsets)
        return fill_padding(logits, visible).log_softmax(-1)


def set_loss(prompts: Prompts, gold: Targets, *, multilabel: bool, typed: bool = True) -> Tensor:
    """Match gold spans to prompts one to one, and sum the type, boundary and gap losses.

    Unmatched prompts are nil. A gold span that no anchor comes near teaches only the proposer.
    """
    costs = matching_cost(prompts, gold, multilabel=multilabel).cpu().numpy()
    taken = torch.as_tensor(match_each(costs), device=prompts.mask.device)
    is_matched, taken = taken >= 0, taken.clamp(min=0)
    spans, labels = pick(gold.spans, taken), pick(gold.labels, taken) * is_matched[..., None]
    losses = -prompts.starts.gather(2, spans[..., :1]) - prompts.ends.gather(2, spans[..., 1:])
    losses = losses[..., 0].where(is_matched, 0)  # an unmatched prompt's may be infinite
    if prompts.gaps is not None and gold.in_gap is not None:
        losses = losses + gap_loss(prompts.gaps(spans), spans, pick(gold.in_gap, taken))
    loss = (losses * pick(gold.probabilities, taken) * is_matched).sum()
    if not typed:
        return loss
    mask, label_mask = prompts.mask, None
    if gold.label_mask is not None:
        label_mask = pick(gold.label_mask, prompts.anchors[..., 0])[mask]
    return loss + type_loss(
        prompts.types[mask], labels[mask], multilabel=multilabel, label_mask=label_mask
    )


@torch.no_grad()
def matching_cost(prompts: Prompts, gold: Targets, *, multilabel: bool) -> Tensor:
    """Price (windows, prompts, gold spans) pairs. One that is not allowed costs infinity."""
    anchor_first, anchor_last = prompts.anchors[:, :, None].unbind(-1)
    first, last = gold.spans[:, None].expand(-1, prompts.mask.shape[1], -1, -1).unbind(-1)
    start, end = prompts.starts.gather(2, first), prompts.ends.gather(2, last)
    types = type_probabilities(prompts.types, multilabel=multilabel)
    labels = gold.labels / gold.labels.sum(-1, keepdim=True).clamp(min=1)
    shared = torch.minimum(anchor_last, last) - torch.maximum(anchor_first, first) + 1
    covered = torch.maximum(anchor_last, last) - torch.minimum(anchor_first, first) + 1
    cost = -(types @ labels.mT + start.exp() + end.exp() + shared / covered)
    in_sight = torch.minimum(start, end) > torch.finfo(start.dtype).min / 2
    allowed = (shared > 0) & in_sight & prompts.mask[..., None] & gold.mask[:, None]
    # A prompt that is anchored on a gold span takes it, even if that leaves another unmatched.
    exact = allowed & (shared == covered)
    allowed &= exact | ~(exact.any(1, keepdim=True) | exact.any(2, keepdim=True))
    if prompts.turns is not None:
        # The prompts on an anchor take its entities in turn, which gives each a steady target.
        shares_span = (gold.spans[:, :, None] == gold.spans[:, None]).all(-1)
        turns = prompts.turns[..., None]
        allowed &= torch.where(exact, turns == shares_span.tril(-1).sum(-1)[:, None], turns == 0)
    return cost.masked_fill(~allowed, torch.inf)
