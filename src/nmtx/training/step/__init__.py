"""One update of the weights: the loss, its gradient, and what makes them quick on each device."""
