import os

# Each worker has a core, and more threads would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
