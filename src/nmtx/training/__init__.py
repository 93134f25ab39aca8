"""Training: the recipe, optimiser, loop and checkpoints."""
