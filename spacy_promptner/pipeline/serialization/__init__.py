"""Saving and loading: a pipe's state, a pipeline's folder, and what both leave out."""
