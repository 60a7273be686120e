"""The models, with scikit-learn's conventions. They know nothing of the store or of DVC."""
