"""Errors, agreement and comparisons. People, not photos, are the unit of every interval."""
