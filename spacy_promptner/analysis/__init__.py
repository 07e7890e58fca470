"""What to annotate next: an audit of the gold, a learning curve, and a selection of texts."""
