"""The layers and losses that only the two published systems have."""
