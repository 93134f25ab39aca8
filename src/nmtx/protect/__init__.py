"""Spans that must arrive unchanged: finding them, and carrying them through a model."""
