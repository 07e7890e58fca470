"""The two published systems: PromptNER (Shen et al. 2023) and Split-NER (Arora and Park 2023)."""

from ...util.extras import require_full

require_full("This pipeline")
