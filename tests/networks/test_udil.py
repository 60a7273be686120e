import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon, pdist
from scipy.stats import entropy
from sklearn.metrics.pairwise import rbf_kernel
from torch.distributions import Dirichlet, kl_divergence

from evimood.networks.adaptation import nuclear_discrepancy, reversed_gradient
from evimood.networks.alignment import jensen_shannon, partition, squared_mmd, symmetric_kl
from evimood.networks.dirichlet import Classifier, dirichlet_loss, probabilities, uncertainty
from evimood.settings.sequential import AlignmentSettings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_loss_is_the_expected_cross_entropy_plus_a_divergence():
    alpha, labels = torch.tensor([[3.0, 1.5], [1.2, 6.0], [4.0, 2.0]]), torch.tensor([0, 1, 1])
    draws = Dirichlet(alpha).sample((200_000,))[:, torch.arange(3), labels]
    cross_entropy = dirichlet_loss(alpha, labels, annealing=0)
    torch.testing.assert_close(cross_entropy, -draws.log().mean(0), atol=0.01, rtol=0)
    misleading = Dirichlet(torch.tensor([[1, 1.5], [1.2, 1], [4, 1]]))
    divergence = kl_divergence(misleading, Dirichlet(torch.ones(3, 2)))
    torch.testing.assert_close(dirichlet_loss(alpha, labels, 0.5), cross_entropy + 0.5 * divergence)
    assert uncertainty(torch.ones(1, 2)) == 1


def test_divergences_match_scipy():
    first, second = (probabilities(1 + 9 * torch.rand(20, 2).double()) for _ in range(2))
    expected = jensenshannon(first.numpy(), second.numpy(), axis=1) ** 2
    np.testing.assert_allclose(jensen_shannon(first, second), expected)
    both_ways = entropy(first.numpy(), second.numpy(), axis=1) + entropy(
        second.numpy(), first.numpy(), axis=1
    )
    np.testing.assert_allclose(symmetric_kl(first, second), both_ways / 2)


def test_mmd_matches_scikit_learn():
    first, second = torch.randn(6, 3).double(), torch.randn(4, 3).double() + 1
    gamma = 1 / (2 * np.median(pdist(torch.cat([first, second]))) ** 2)
    xx, yy, xy = (
        rbf_kernel(*pair, gamma).mean()
        for pair in [(first, first), (second, second), (first, second)]
    )
    assert squared_mmd(first, second).item() == pytest.approx(xx + yy - 2 * xy)
    assert squared_mmd(first, second[:0]) == 0


def test_each_class_has_its_own_threshold_and_its_uncertain_rows_are_set_aside():
    probability = torch.tensor([0.50, 0.49, 0.46, 0.45, 0.1, 0.70, 0.72, 0.95, 0.96, 0.5])
    strength = torch.tensor([50.0] * 4 + [20] + [50] * 4 + [3])
    alpha = torch.stack([1 - probability, probability], dim=1) * strength[:, None]
    labels = torch.tensor([0] * 5 + [1] * 5)
    similar, dissimilar = partition(alpha, torch.ones(10, 2), labels, AlignmentSettings())
    assert similar.nonzero().flatten().tolist() == [0, 1, 5, 6]
    assert dissimilar.nonzero().flatten().tolist() == [2, 3, 7, 8]
    lenient = AlignmentSettings(positive_sensitivity=3)
    assert partition(alpha, torch.ones(10, 2), labels, lenient)[1].sum() == 2
    assert not partition(alpha, alpha, labels, AlignmentSettings())[1].any()
    ablations = [AlignmentSettings(threshold=threshold) for threshold in (0.01, "global", 0.5)]
    counts = [partition(alpha, torch.ones(10, 2), labels, each)[1].sum() for each in ablations]
    assert counts == [4, 2, 0]


def test_fisher_information_is_the_mean_squared_gradient_of_each_row():
    classifier, rows, labels = Classifier(5, 4), torch.randn(7, 5), torch.arange(7) % 2
    likelihoods = probabilities(classifier(rows)[1])[torch.arange(7), labels].log()
    parameters = list(classifier.parameters())
    each = [torch.autograd.grad(row, parameters, retain_graph=True) for row in likelihoods]
    expected = [
        torch.stack(gradients).square().mean(dim=0) for gradients in zip(*each, strict=True)
    ]
    torch.testing.assert_close(classifier.fisher_information(rows, labels), expected)


def test_the_adaptation_terms():
    values = torch.randn(3, requires_grad=True)
    reversed_gradient(values, 0.3).sum().backward()
    torch.testing.assert_close(
        (reversed_gradient(values, 0.3), values.grad), (values, -0.3 * torch.ones(3))
    )
    source, target = torch.rand(5, 2), torch.rand(4, 2)
    expected = (np.linalg.svd(source[:4])[1].sum() - np.linalg.svd(target)[1].sum()) / 4
    assert nuclear_discrepancy(source, target).item() == pytest.approx(expected, abs=1e-6)
