"""Evidence, to one HTML page and to the terminal."""
