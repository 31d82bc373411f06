"""Model-labelled insertions, which measure how well a meaning guard agrees with a reader."""
