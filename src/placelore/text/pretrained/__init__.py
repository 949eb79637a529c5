"""Pretrained word vectors and sentence models, read without torch."""
