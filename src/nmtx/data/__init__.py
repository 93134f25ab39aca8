"""From parallel text to batches: cleaning, the prepared corpus and what is drawn from it."""
