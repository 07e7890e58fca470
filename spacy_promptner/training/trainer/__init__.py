"""Our own training loop: a run's updates, and its checkpoints."""
