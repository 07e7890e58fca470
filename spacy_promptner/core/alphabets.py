"""The letters that the character CNNs know. Their ids start at 2, after padding and unknown."""

import string

CHARACTERS = string.digits + string.ascii_letters + string.punctuation
PATTERN_LETTERS = "CSLUFMlud" + string.punctuation
MIN_LETTERS = 5  # a spelling is padded to this and no further, so that no other affects its vector
