"""From what annotators gave to gold: checked, merged, and placed on tokens."""
