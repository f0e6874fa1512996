"""What the names mean, for every command: columns, measures, ids and the prediction record."""
