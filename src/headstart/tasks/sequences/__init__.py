"""Learning to tag words, transcribe speech and translate."""
