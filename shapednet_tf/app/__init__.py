"""A page on this computer alone: drop a photo, see the exam."""
