"""Anchored prompts: proposed spans become the prompts that locate and type entities."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..core.arrays import Inputs, Windows
from .discontinuous import GapHead, gap_loss
from .finder import InWindows, SpanFinder, WindowGold
from .interaction import Interaction
from .losses import type_loss, type_probabilities
from .lstm import SentenceLSTM
from .matching import match_each
from .proposer import Proposals, Proposer
from .spans import N_BUCKETS, bound, by_distance, fill_padding, flat_index, pick, take, top
from .surface import Spelling, add_whitespace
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
    slots (windows, prompts, width): The position slots, which that head reads.
    """

    anchors: Tensor
    mask: Tensor
    types: Tensor
    starts: Tensor
    ends: Tensor
    turns: Tensor | None = None
    slots: Tensor | None = None


class Anchored(SpanFinder):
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
        n_whitespace: int = 0,
        n_sharing: int = 0,
    ) -> None:
        super().__init__(input_width, n_whitespace)
        self.multilabel, self.locates_only = multilabel, locates_only
        self.dropout = nn.Dropout()
        self.lstm = SentenceLSTM(input_width) if lstm else None
        self.lstm_reads = "windows" if lstm else None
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

    def word_features(self, states: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        states = add_whitespace(states, self.whitespace, inputs.whitespace)
        if self.spelling is not None:
            states = states + self.spelling(inputs.spellings, inputs.is_fixed)
        return self.dropout(states), states

    def score_windows(self, states: Tensor, windows: Windows) -> InWindows:
        prompts, _ = self(states, windows)
        start, first = prompts.starts.max(-1)
        end, last = prompts.ends.max(-1)
        types = type_probabilities(prompts.types, multilabel=self.multilabel)
        spans = torch.stack([first, last], -1)
        found = spans, types * (start + end).exp()[..., None], prompts.mask
        if self.gap_head is None:
            return found
        return *found, self.gap_head(prompts.slots, prompts.turns, states, spans)

    def window_loss(
        self, states: Tensor, windows: Windows, gold: WindowGold
    ) -> tuple[Tensor, None]:
        prompts, proposals = self(states, windows, gold)
        taken = match_each(matching_cost(prompts, gold, multilabel=self.multilabel))
        loss = set_loss(prompts, gold, taken, self.multilabel, typed=not self.locates_only)
        if self.gap_head is not None:
            assert not (gold.in_gap is None or prompts.slots is None or prompts.turns is None)
            # Only the matched prompts have gaps to learn, and they are few.
            taken, rows = taken.topk(min(gold.spans.shape[1], taken.shape[1]))
            spans, in_gap, weights = (
                pick(x, taken.clamp(min=0)) for x in (gold.spans, gold.in_gap, gold.probabilities)
            )
            logits = self.gap_head(
                pick(prompts.slots, rows), pick(prompts.turns, rows), states, spans
            )
            loss = loss + (gap_loss(logits, spans, in_gap) * weights * (taken >= 0)).sum()
        return proposals.loss + loss, None

    def forward(
        self, states: Tensor, windows: Windows, gold: WindowGold | None = None
    ) -> tuple[Prompts, Proposals]:
        """states (windows, words, width): With what the LSTM adds."""
        proposals, owned = self.proposer(states, windows, gold), windows.owned
        is_sure = (proposals.logits > _SURE_PROMPT_LOGIT) & proposals.mask
        counts = torch.minimum(is_sure.sum(1), _MAX_PROMPTS_PER_WORD * owned)
        counts = torch.maximum(counts, (_PROMPTS_PER_WORD * owned).long()).clamp(min=_MIN_PROMPTS)
        most = bound(windows, _MAX_PROMPTS_PER_WORD)
        chosen, mask = top(proposals.logits, proposals.mask, counts, most)
        turns, head = None, self.gap_head
        if head is not None:
            chosen, mask, turns = head.add_prompts(proposals, is_sure, chosen, mask, most)
        anchors = pick(proposals.spans, chosen)
        first, last = anchors.unbind(-1)

        from_sentence = windows.sentences.gather(1, first)[..., None]
        to_sentence = windows.sentences.gather(1, last)[..., None]
        sentences = windows.sentences[:, None]
        visible = (from_sentence <= sentences) & (sentences <= to_sentence)
        reaches = from_sentence <= to_sentence.mT
        peers = reaches & reaches.mT & mask[:, None]
        if windows.is_fixed:  # a window may be all padding, and each prompt must read something
            peers = peers | torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)

        rows = flat_index(anchors, states.shape[1])
        ends, sums = take(states.flatten(0, 1), rows), take(states.cumsum(1).flatten(0, 1), rows)
        (at_first, at_last), (to_first, to_last) = ends.unbind(2), sums.unbind(2)
        mean = (to_last - to_first + at_first) / (last - first + 1)[..., None]
        slots = self.slots(torch.cat([at_first, at_last, mean], -1))
        types = proposals.logits.gather(1, chosen)[..., None]
        if head is not None and turns is not None:
            slots, types = slots + take(head.turns, turns), types + take(head.turn_bias, turns)
        position_slots, type_slots = slots.chunk(2, -1)
        memory = self.memory(states)
        position_slots = self.locating(position_slots, memory, peers, visible)
        if not self.locates_only:
            types = self.type_head(self.typing(type_slots, memory, peers, visible)) + types
        starts = self.start_head(position_slots, memory, first, visible)
        ends = self.end_head(position_slots, memory, last, visible)
        return Prompts(anchors, mask, types, starts, ends, turns, position_slots), proposals


class _Boundary(nn.Module):
    """A softmax over words, biased by their distance from the anchor's own boundary."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        offsets = torch.arange(1 - N_BUCKETS, N_BUCKETS)
        self.distance_bias = nn.Parameter(5.0 * (offsets == 0) - 0.3 * offsets.abs())

    def forward(self, slots: Tensor, states: Tensor, anchor: Tensor, visible: Tensor) -> Tensor:
        distances = torch.arange(states.shape[1], device=anchor.device) - anchor[..., None]
        bias = by_distance(self.distance_bias, distances, states.shape[1], N_BUCKETS - 1)
        logits = bias.baddbmm(self.query(slots), self.key(states).mT, alpha=slots.shape[-1] ** -0.5)
        return fill_padding(logits, visible).log_softmax(-1)


def set_loss(
    prompts: Prompts, gold: WindowGold, taken: Tensor, multilabel: bool, *, typed: bool = True
) -> Tensor:
    """Sum the type and boundary losses.

    taken (windows, prompts): Each prompt's gold span, or -1 for nil. A gold span that no anchor
        comes near teaches only the proposer.
    """
    is_matched, rows = taken >= 0, flat_index(taken.clamp(min=0), gold.spans.shape[1])
    spans, labels, weights = (
        take(x.flatten(0, 1), rows) for x in (gold.spans, gold.labels, gold.probabilities)
    )
    chances = prompts.starts.gather(2, spans[..., :1]) + prompts.ends.gather(2, spans[..., 1:])
    losses = chances[..., 0].where(is_matched, 0) * -weights  # an unmatched one's may be infinite
    if typed:
        known = None if gold.label_mask is None else pick(gold.label_mask, prompts.anchors[..., 0])
        labels = labels * is_matched[..., None]
        types = type_loss(prompts.types, labels, multilabel=multilabel, label_mask=known)
        losses = losses + types * prompts.mask
    return losses.sum()


@torch.no_grad()
def matching_cost(prompts: Prompts, gold: WindowGold, *, multilabel: bool) -> Tensor:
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
