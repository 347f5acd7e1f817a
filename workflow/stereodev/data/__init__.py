"""Stereo pairs: the batch type, synthetic generators and real scenes."""
