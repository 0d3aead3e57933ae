"""Jobs whose result is not a label for each row."""
