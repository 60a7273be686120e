import numpy as np
import pytest
import torch

from evimood.datasets.domains import DomainDataset
from evimood.errors import EvimoodError
from evimood.estimators.sequential.networks import TopLayersClassifier
from evimood.extractors.base import Words
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.text.network import load_encoder
from evimood.extractors.text.tokens import load_tokeniser
from evimood.runtime.weights import MBERT, fetch, weights_folder
from support.encoders import declare, text_encoder

TEXTS = ("I am sad. No.", "Fine.", "So low. All of the week was like that, I think.", "Good day.")


def encoder_folder(tmp_path, family):
    if family == "mbert":
        fetch(MBERT, weights_folder())
        return weights_folder() / MBERT.folder
    return declare(text_encoder(tmp_path, family), {"pooling_mode": "max"}, is_normalised=True)


def domain_of(path):
    """With the summaries that stored features would give."""
    folder, tokens = EncoderFolder("features.text.model", path), np.empty(4, object)
    encoder, summaries = load_encoder(folder, torch.device("cpu")), []
    for position, text in enumerate(TEXTS):
        visit = [piece.ids for piece in load_tokeniser(folder)(Words([(None, text)])).pieces]
        tokens[position] = visit
        summaries.append(np.average(encoder(visit), axis=0, weights=list(map(len, visit))))
    labels, ids = np.array([1, 0, 1, 0]), np.array(list("abcd"))
    kinds = frozenset(["text"])
    return DomainDataset({"text": np.array(summaries)}, kinds, {}, labels, ids, ids, labels, tokens)


@pytest.mark.parametrize(
    ("family", "count"), [("mbert", 1), ("mpnet", 2), ("distilbert", 3), ("t5", 1)]
)
def test_the_top_layers_start_as_the_encoders_and_only_their_copy_is_trained(
    tmp_path, family, count
):
    folder = encoder_folder(tmp_path, family)
    domain = domain_of(folder)
    classifier = TopLayersClassifier(count, str(folder), device="cpu", classifier={"epochs": 3})
    classifier.partial_fit(domain).partial_fit(domain)

    rows = classifier.layout_.apply(domain)
    with torch.no_grad():
        networks = classifier._network(), classifier.network_
        untrained, trained = (network.front(classifier._inputs(rows)) for network in networks)
    np.testing.assert_allclose(untrained, rows.rows, atol=1e-5)
    assert (untrained - trained).abs().max() > 1e-4
    np.testing.assert_array_equal(domain_of(folder).summaries["text"], domain.summaries["text"])
    if family == "mbert":
        assert (classifier.predict(domain) == domain.labels).all()


def test_more_layers_than_the_encoder_has_are_refused(tmp_path):
    folder = encoder_folder(tmp_path, "bert")
    with pytest.raises(EvimoodError, match=r"Lower sequential.top_layers"):
        TopLayersClassifier(4, str(folder), device="cpu").partial_fit(domain_of(folder))
