"""The two sources of word states: a model's own encoder, and a listener."""
