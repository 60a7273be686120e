"""EviDep, UDIL-DD and their losses: tensors in, tensors out, no files."""
