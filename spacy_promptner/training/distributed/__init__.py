"""Training on several processes: their connection, their copies of a run, and its gradient."""
