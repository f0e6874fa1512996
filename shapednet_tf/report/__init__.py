"""Reports that work offline and print well, with their figures, tables and exam cards."""
