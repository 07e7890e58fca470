"""The mathematics, in plain PyTorch: no spaCy, thinc, files or label strings."""

from ..util.extras import require_full

require_full("This pipeline")
