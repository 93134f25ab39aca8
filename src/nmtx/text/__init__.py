"""Plain text: languages, normalising, sentences and subwords."""
