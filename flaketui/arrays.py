"""NumPy, loaded without the threads of its linear algebra library.

That library starts a thread for each core, and they spin for a while although no matrix here is
large enough to share out. The variable is taken back, so that no test runner inherits it.
"""

import os

_THREADS = "OPENBLAS_NUM_THREADS"
_unset = _THREADS not in os.environ
os.environ.setdefault(_THREADS, "1")
try:
    import numpy as np
    from numpy.typing import NDArray
finally:
    if _unset:
        del os.environ[_THREADS]

__all__ = ["NDArray", "np"]
