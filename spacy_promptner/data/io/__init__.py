"""Bytes, tables and JSON: what a file holds, before any format gives it a meaning."""
