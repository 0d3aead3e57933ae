"""Methods that change an encoder's weights. All are recipes for the one training loop."""
