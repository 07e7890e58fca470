"""A trial: prompts as marker pairs that share their anchors' positions (Ye et al. 2022)."""

from typing import Any

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn.functional import embedding, layer_norm

from ...nn.grouping import batch_by_size


def add_markers(shim: Any) -> None:
    shim.add_vectors(2)
    table = shim.module.transformer.get_input_embeddings().weight.data
    shim.module.added.data = table[shim.splitter.mask] + 0.02 * torch.randn(2, table.shape[1])


class Markers:
    """For BERT-like encoders, and annotated Docs with no whitespace tokens."""

    def __init__(self, shim: Any, docs: list[Doc], is_train: bool, dropout: float) -> None:
        self.shim, self.mode = shim, {"is_train": is_train, "dropout": dropout}
        self.rows: list[list[tuple[int, int]]] = []
        self.places: tuple[dict, dict] = ({}, {})
        for batch in shim.to_batches(docs):
            batch = shim.hide_pieces(batch) if is_train else batch
            for ids, mask, words, cases in zip(*(part.tolist() for part in batch[:4]), strict=True):
                for position, word in enumerate(words):
                    self.places[0].setdefault(word, (len(self.rows), position))
                    self.places[1][word] = len(self.rows), position
                self.rows.append(list(zip(ids, cases, strict=True))[: sum(mask)])

    def read(self, firsts: list[int], anchors: Tensor, mask: Tensor) -> Tensor:
        """RETURNS (windows, prompts, 2 * width): The states of each prompt's two markers."""
        spans = (anchors + torch.tensor(firsts)[:, None, None])[mask].tolist()
        marked: dict[int, list[tuple[int, int, int, int]]] = {}
        for pair, span in enumerate(spans):
            for side, word in enumerate(span):
                row, position = self.places[side][word]
                if row not in marked:
                    marked[row] = [(*piece, i, -1) for i, piece in enumerate(self.rows[row])]
                marked[row].append((-1 - side, 0, position, 2 * pair + side))
        rows = list(marked.values())
        states, numbers = [], []
        with self.shim.running(**self.mode) as encoder:
            groups = [
                torch.nn.utils.rnn.pad_sequence([torch.tensor(rows[i]) + 2 for i in group], True)
                - 2
                for group in batch_by_size([len(row) for row in rows], 2048, waste=96)
            ]
            joined = encoder._embed(torch.cat([g[..., 0].flatten() for g in groups]))
            parts = joined.split([g[..., 0].numel() for g in groups])
            for group, vectors in zip(groups, parts, strict=True):
                _, cases, positions, number = group.unbind(-1)
                pairs = number.div(2, rounding_mode="floor")
                seen = (number == -1)[:, None] | (
                    (pairs[:, None] == pairs[..., None]) & (number >= 0)[:, None]
                )
                dtype = self.shim.dtype
                hidden = torch.zeros_like(seen, dtype=dtype).masked_fill(
                    ~seen, torch.finfo(dtype).min
                )
                vectors = vectors.view(*number.shape, -1)
                layers = encoder.transformer(
                    inputs_embeds=vectors + 3.0 * embedding(cases.clamp(min=0), encoder.cases),
                    attention_mask=hidden[:, None],
                    position_ids=positions.clamp(min=0),
                    output_hidden_states=True,
                ).hidden_states[-encoder.last_layers :]
                last = torch.stack([layer[number >= 0] for layer in layers]).float()
                states.append(layer_norm(last, last.shape[-1:]).mean(0))
                numbers.append(number[number >= 0])
        ordered = torch.cat(states)[torch.cat(numbers).argsort()].view(len(spans), -1)
        return ordered.new_zeros(*mask.shape, ordered.shape[1]).index_put((mask,), ordered)
