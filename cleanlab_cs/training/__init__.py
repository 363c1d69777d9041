"""What every method shares: inputs, recipes, the trainer and checkpoints."""
