"""The commands: thin calls of the Python interface.

Each imports what it needs when it runs, so that `--help` loads neither pandas nor TensorFlow.
"""
