"""What every layer shares: entities, windows, decoding and calibration, in NumPy alone."""
