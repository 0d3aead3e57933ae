"""Methods for a target with a few labels, beside a labelled source."""
