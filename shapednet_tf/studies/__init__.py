"""The experiments of the paper, and those it left open. Each is resumable and writes its own report."""
