"""The two sources of word states. Each is a `Model[list[Doc], list[Floats2d]]`."""
