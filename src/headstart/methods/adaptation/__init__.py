"""Methods for a target without labels, beside a labelled source."""
