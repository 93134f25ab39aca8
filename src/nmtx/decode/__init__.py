"""Translating: one search over two engines."""
