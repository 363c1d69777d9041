"""What every method shares: inputs, augmentation, the batch loop and checkpoints."""
