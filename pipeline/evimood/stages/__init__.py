"""One module for each DVC stage: read inputs, call the layers below, write outputs."""
