"""Methods for classes that have no example."""
