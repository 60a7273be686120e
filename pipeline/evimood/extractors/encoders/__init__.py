"""The pretrained transformers behind `text` and `speech`."""
