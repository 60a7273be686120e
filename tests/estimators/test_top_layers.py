import numpy as np
import torch

from evimood.datasets.domains import DomainDataset
from evimood.estimators.sequential.networks import TopLayersClassifier
from evimood.extractors.mbert import load_mbert
from evimood.extractors.text_embeddings import mean_states
from evimood.extractors.tokens import load_tokenizer
from evimood.runtime.weights import MBERT, fetch, weights_folder


def test_the_top_layer_starts_as_mbert_and_only_its_copy_is_trained():
    fetch(MBERT, weights_folder())
    folder = weights_folder() / MBERT.folder
    tokenizer, model = load_tokenizer(folder), load_mbert(folder, torch.device("cpu"))
    sentences = [
        tokenizer.encode(text).ids for text in ("I am sad.", "Fine.", "So low.", "Good day.")
    ]
    frozen, tokens, ids = mean_states(sentences, model), np.empty(4, object), np.array(list("abcd"))
    for position, sentence in enumerate(sentences):
        tokens[position] = [sentence]
    labels = np.array([1, 0, 1, 0])
    domain = DomainDataset(
        {"text": frozen}, frozenset(["text"]), {}, labels, ids, ids, labels, tokens
    )
    classifier = TopLayersClassifier(1, device="cpu", classifier={"epochs": 3})
    classifier.partial_fit(domain).partial_fit(domain)

    rows = classifier.layout_.apply(domain)
    with torch.no_grad():
        networks = classifier._network(), classifier.network_
        untrained, trained = (network.front(classifier._inputs(rows)) for network in networks)
    np.testing.assert_allclose(untrained, rows.rows, atol=1e-5)
    assert (untrained - trained).abs().max() > 1e-3
    np.testing.assert_array_equal(mean_states(sentences, model), frozen)
    assert (classifier.predict(domain) == labels).all()
