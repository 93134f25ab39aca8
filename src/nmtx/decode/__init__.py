"""Beam search and its constraints, over two engines."""
