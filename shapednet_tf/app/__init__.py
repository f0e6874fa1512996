"""Pages on this computer alone: an exam, a study's photo station, and the review of a run."""
