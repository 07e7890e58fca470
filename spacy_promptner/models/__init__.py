"""The networks as spaCy models: building them, running them on batches, and saving them."""
