"""Each task's stages, records and verification."""
