"""What a corpus holds, and what that means for training."""
