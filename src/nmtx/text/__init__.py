"""Text in and out: lines, languages, normalising, protected spans, sentences and subwords."""
