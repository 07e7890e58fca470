"""From a corpus to a trained, tuned and saved pipeline."""
