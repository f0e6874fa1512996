"""A run: its folder, its verbs, and `train`, which makes one."""
