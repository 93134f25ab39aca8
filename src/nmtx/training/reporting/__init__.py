"""What training shows: progress, the learning curve and the closing summary."""
