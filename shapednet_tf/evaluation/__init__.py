"""Scoring a model, calibrating it, and knowing whom it was trained on."""
