"""Plumbing: safe writing, config files, memory and optional packages."""
