"""For `spacy train --code`: have thinc multiply with NumPy's BLAS, not its own copy of BLIS.

On a recent CPU that is over twice as fast, which shortens the peer's training.
"""

from thinc.api import NumpyOps, set_current_ops

set_current_ops(NumpyOps(use_blis=False))
