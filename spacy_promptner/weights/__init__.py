"""A model's weights, block by block: pretrained or fresh, in which precision, and their updates."""
