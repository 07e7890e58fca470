"""A run's config: a preset, fitted to the user's options and corpus."""
