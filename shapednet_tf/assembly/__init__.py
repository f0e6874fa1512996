"""From a lab's exports and camera folders to a cohort table."""
