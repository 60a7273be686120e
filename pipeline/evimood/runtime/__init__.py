"""The store, the worker pool, devices and pretrained weights."""
