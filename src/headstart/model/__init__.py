"""The one fitted thing: predicting, scoring, saving and loading."""
