"""Splits and compares text by rules."""
