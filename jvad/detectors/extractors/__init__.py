"""Pretrained networks that turn each 16-frame clip of a video into one feature vector."""
