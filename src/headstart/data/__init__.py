"""Users' files and objects to a checked `Dataset`: columns, labels, groups, duplicates and folds."""
