"""Training a small model on the labels that a teacher gives to raw text."""
