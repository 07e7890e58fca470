"""The defaults that more than one part needs."""

FACTORIES = ("promptner", "splitner")
SPANS_KEY = "sc"
LANG = "en"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_PIECES = 2048
LEFT_OUT = "(left out)"  # in a saved config, for a local folder or a person's name
