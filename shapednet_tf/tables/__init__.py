"""From a file to typed, checked rows. `reading.read_rows` is the one way in, for every command."""
