"""Footage in: files, frame folders and arrays become chunks of pictures, then windows."""
