"""Nested named entities for spaCy. Entry points register everything: nothing to import."""
