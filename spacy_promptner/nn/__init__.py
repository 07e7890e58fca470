"""The mathematics, in plain PyTorch: no spaCy, thinc, files or label strings."""

from ..util.extras import require_torch

require_torch("This pipeline")
