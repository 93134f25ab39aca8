"""One sentence through a model, with its real numbers, and pictures of that."""
