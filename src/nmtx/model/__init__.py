"""The Transformer and its configuration."""
