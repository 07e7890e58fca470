"""Annotating any number of texts: `spacy promptner annotate`, and Ray Data."""
