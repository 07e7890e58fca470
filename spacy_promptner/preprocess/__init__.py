"""Docs and their gold as the arrays that the networks read. Nothing here imports torch."""
