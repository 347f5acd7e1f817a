"""Real stereo scenes: decoding, validation, and extraction and sampling of strips."""
