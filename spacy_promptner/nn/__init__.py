"""The mathematics, in plain PyTorch: no spaCy, thinc, files or label strings."""
