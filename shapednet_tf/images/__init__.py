"""Work on pictures, with no network."""
