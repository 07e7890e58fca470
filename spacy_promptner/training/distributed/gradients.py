"""The mean gradient of an update's batches, which may have been read by several processes."""

from collections.abc import Container

import torch
from spacy.language import Language
from torch import Tensor, nn
from torch.nn.functional import embedding
from torch.nn.parallel import DistributedDataParallel

from .team import Team, connected
from .weights import Weight, named_weights


class Averager:
    """Average the gradients of a pipeline's components, but for the frozen ones.

    `DistributedDataParallel` sends them in a pass of its own, once all the batches are read. Only
    then has a shared transformer its gradient. And a process that failed in the middle of a
    backward pass that was sending would leave the others waiting.
    """

    def __init__(self, nlp: Language, team: Team, n_batches: int, frozen: Container[str]) -> None:
        named = named_weights(nlp)
        self._weights = [x for name, x in named if name.partition("/")[0] not in frozen]
        self._team, self._n_batches = team, n_batches
        self._learns: list[bool] = []
        self._parallel: DistributedDataParallel | None = None

    def watch(self) -> None:
        """Call this before an update's first batch, but after any freezing or thawing."""
        if self._team.size == 1:
            return
        learns = [x.parameter is None or x.parameter.requires_grad for x in self._weights]
        if learns != self._learns:
            self._learns = learns
            self._parallel = DistributedDataParallel(
                _Learners([x for x, own in zip(self._weights, learns, strict=True) if own]),
                process_group=self._team.group,
                init_sync=False,  # the followers have the leader's weights already
                find_unused_parameters=True,
                gradient_as_bucket_view=True,
            )

    def average(self) -> None:
        """A weight that no batch has reached keeps no gradient, so the optimizer leaves it be."""
        if self._parallel is not None:
            self._parallel.module.take_gradients()
            with connected():
                self._parallel().backward()
            self._parallel.module.give_gradients()
        if self._n_batches != self._team.size:
            for weight in self._weights:
                if (gradient := weight.gradient) is not None:
                    weight.set_gradient(gradient.mul_(self._team.size / self._n_batches))


class _Learners(nn.Module):
    """The weights that learn, as one module. Each of thinc's own has a stand-in."""

    def __init__(self, weights: list[Weight]) -> None:
        super().__init__()
        self._stand_ins = [(x, nn.Parameter(x.value)) for x in weights if x.parameter is None]
        own = [x.parameter for x in weights if x.parameter is not None]
        modules = dict.fromkeys(x.module for x in weights if x.module is not None)
        layers = (layer for module in modules for layer in module.modules())
        # A batch uses few rows of a vocabulary's table, which may hold half of the weights.
        self.tables = nn.ModuleList(
            x for x in layers if isinstance(x, nn.Embedding) and x.sparse and x.weight.requires_grad
        )
        sparse = {table.weight for table in self.tables}
        dense = [*(x for x in own if x not in sparse), *(x for _, x in self._stand_ins)]
        self.dense = nn.ParameterList(dense)
        self.trigger = nn.Parameter(torch.zeros(1, device=dense[0].device if dense else None))

    def forward(self) -> Tensor:
        """Give a loss that adds nothing, and gives every table the gradient that it must have."""
        no_rows = self.trigger.new_zeros(0, dtype=torch.long)
        looked_up = (embedding(no_rows, x.weight, sparse=True) for x in self.tables)  # type: ignore[arg-type]
        return 0 * torch.stack([self.trigger.sum(), *(x.sum() for x in looked_up)]).sum()

    def take_gradients(self) -> None:
        for weight, stand_in in self._stand_ins:
            if (gradient := weight.gradient) is not None:
                stand_in.backward(gradient)  # which marks it as used

    def give_gradients(self) -> None:
        for weight, stand_in in self._stand_ins:
            if stand_in.grad is not None:
                weight.set_gradient(stand_in.grad.clone())
                stand_in.grad = None
        for table in self.tables.parameters():
            if table.grad is not None and not table.grad._nnz():
                table.grad = None
