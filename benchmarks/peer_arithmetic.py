"""For `spacy train --code`: quicker arithmetic, so that the peer gets more trials in an hour.

thinc multiplies with NumPy's BLAS, which on a recent CPU is over twice as fast as its own BLIS.
"""

from collections.abc import Callable
from typing import Any

import torch
from spacy.language import Language
from spacy.util import registry
from thinc.api import NumpyOps, set_current_ops

from spacy_promptner.nn.layers import speed_up
from spacy_promptner.weights.precision import choose_dtype

set_current_ops(NumpyOps(use_blis=False))


@registry.callbacks("mixed_precision")
def make_mixed_precision() -> Callable[[Language], Language]:
    """After initialisation: have the transformer compute as our own encoder does in training."""

    def wrap(nlp: Language) -> Language:
        pipe: Any = nlp.get_pipe("transformer")
        encoder: Any = speed_up(pipe.model.transformer)
        if choose_dtype("auto", torch.device("cpu")) == torch.bfloat16:
            encoder.encoder.forward = torch.autocast("cpu")(encoder.encoder.forward)
        return nlp

    return wrap
