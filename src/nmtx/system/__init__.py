"""Plumbing that knows nothing of translation: files, tensors on disk, settings, workers and the machine."""
