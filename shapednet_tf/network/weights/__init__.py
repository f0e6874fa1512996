"""Pretrained weights: where each comes from, its terms, and how it is read. CREDITS.md lists them."""
