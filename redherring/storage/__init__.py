"""The cache, checksums and stored formats."""
