import numpy as np
import torch

from evimood.evaluation.sequential.methods import TOP_LAYERS, Method
from evimood.extractors.mbert import load_mbert
from evimood.extractors.text import mean_states
from evimood.extractors.tokens import load_tokenizer
from evimood.runtime.weights import MBERT, fetch, weights_folder
from evimood.runtime.worker import Context
from evimood.settings.sequential import SequentialSettings
from support.samples import sample_of


def test_the_top_layer_starts_as_mbert_and_only_its_copy_is_trained():
    fetch(MBERT, weights_folder())
    folder = weights_folder() / MBERT.folder
    tokenizer, model = load_tokenizer(folder), load_mbert(folder, torch.device("cpu"))
    sentences = [
        tokenizer.encode(text).ids for text in ("I am sad.", "Fine.", "So low.", "Good day.")
    ]
    frozen = mean_states(sentences, model)
    sample = sample_of(
        frozen / np.linalg.norm(frozen, axis=1, keepdims=True), np.array([1, 0, 1, 0])
    )
    for position, ids in enumerate(sentences):
        sample.tokens[position] = [ids]
    method = Method(TOP_LAYERS, SequentialSettings(top_layers=1, classifier={"epochs": 3}))
    before = method.start([slice(0, 768)], 0, context=Context(weights=weights_folder()))
    after = before.learned(sample).learned(sample)

    with torch.no_grad():
        first, last = (own.classifier.front(own._inputs(sample)) for own in (before, after))
    np.testing.assert_allclose(first, sample.rows, atol=1e-5)
    assert (first - last).abs().max() > 1e-3
    np.testing.assert_array_equal(mean_states(sentences, model), frozen)
    assert ((after.predict(sample)[0] > 0) == sample.labels).all()
