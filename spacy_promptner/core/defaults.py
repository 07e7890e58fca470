"""The defaults that more than one part needs."""

SPANS_KEY = "sc"
LANG = "en"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_PIECES = 2048
