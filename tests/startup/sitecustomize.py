"""Run by each Python that the tests start, since the Makefile puts this folder on the path.

Such a process is short, and would spend a third of its time walking what torch and transformers
define, in search of garbage.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
