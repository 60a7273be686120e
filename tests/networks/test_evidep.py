import numpy as np
import pytest
import pywt
import torch
from scipy import stats
from sklearn.metrics import mean_pinball_loss
from torch.nn.functional import pad

from evimood.networks import evidep_loss as losses
from evimood.networks.encoder import TransformerLayer
from evimood.networks.evidep import EviDep
from evimood.networks.heads import head_loss
from evimood.networks.nig import Evidence, evidential_loss, fuse, negative_log_likelihood
from evimood.networks.wavelets import haar_transform, inverse_haar_transform
from evimood.settings.ablations import EVIDEP_ABLATIONS
from evimood.settings.base import changed
from evimood.settings.severity import LossSettings, NetworkSettings, SeveritySettings
from evimood.statistics.intervals import QUANTILE_LEVELS

WIDTHS = {"voice": 5, "face": 3, "text": 7}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def network(widths=WIDTHS):
    model = EviDep(widths, NetworkSettings(width=16)).double().eval()
    for parameter in model.parameters():  # the heads start near zero, which would hide faults
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def batch_of(rows, length, widths=WIDTHS):
    mask = torch.ones(rows, length, dtype=torch.bool)
    return {
        name: (torch.randn(rows, length, n).double(), mask.clone()) for name, n in widths.items()
    }


def random_evidence(*shape):
    delta, gamma, alpha, beta = torch.rand(4, *shape).double() * 3 + 0.1
    return Evidence(delta, gamma, alpha + 1, beta)


def test_haar_transform_matches_pywavelets_and_inverts():
    steps = torch.randn(2, 24, 3).double()
    bands, _ = haar_transform(steps, torch.ones(2, 24, dtype=torch.bool), 3)
    for actual, expected in zip(
        bands[::-1], pywt.wavedec(steps, "haar", level=3, axis=1), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-12)
    torch.testing.assert_close(inverse_haar_transform(bands), steps)


def test_the_transformer_layer_matches_torchs_own():
    ours = TransformerLayer(16, 4, 0).eval()
    stock = torch.nn.TransformerEncoderLayer(
        16, 4, 32, 0, "gelu", batch_first=True, norm_first=True
    )
    stock.norm1, in_projection = ours.queries_keys_values
    stock.self_attn.in_proj_weight = in_projection.weight
    stock.self_attn.in_proj_bias = in_projection.bias
    stock.self_attn.out_proj = ours.merge[0]
    stock.norm2, stock.linear1, _, stock.linear2, _ = ours.feed_forward
    steps, mask = torch.randn(2, 9, 16), torch.arange(9) < torch.tensor([[9], [4]])
    torch.testing.assert_close(ours(steps, mask), stock(steps, src_key_padding_mask=~mask))


def test_the_likelihood_is_student_t_and_the_penalty_is_equation_22():
    evidence, target = random_evidence(50), torch.randn(50).double()
    delta, gamma, alpha, beta = (value.numpy() for value in evidence)
    expected = -stats.t.logpdf(
        target, 2 * alpha, delta, np.sqrt(beta * (1 + gamma) / alpha / gamma)
    )
    np.testing.assert_allclose(negative_log_likelihood(evidence, target), expected)
    penalty = np.abs(target.numpy() - delta) * (2 * gamma + alpha)
    np.testing.assert_allclose(evidential_loss(evidence, target, 0.5), expected + 0.5 * penalty)


def test_fusion_by_hand_with_an_absent_branch():
    values = [[1.0, 4, 99], [2, 1, 99], [2, 1.5, 99], [1, 2, 99]]
    fused = fuse(Evidence(*torch.tensor(values)[:, None]), torch.tensor([[True, True, False]]))
    # The strengths are 6 and 4, so the mean is (6 + 16) / 10.
    expected = [2.2, 3, 3.5 + 0.5, 3 + (2 * 1.2**2 + 1.8**2) / 2]
    np.testing.assert_allclose(torch.cat(fused), expected, rtol=1e-6)


def test_cmd_matches_scipys_moments_and_has_a_gradient_at_zero():
    first, second = torch.randn(2, 30, 4).double()
    gaps = [first.mean(0) - second.mean(0)]
    gaps += [stats.moment(first.numpy(), k) - stats.moment(second.numpy(), k) for k in range(2, 6)]
    expected = sum(np.linalg.norm(gap) for gap in gaps)
    assert losses.central_moment_discrepancy(first, second).item() == pytest.approx(expected)
    single = torch.randn(1, 4, requires_grad=True)
    losses.central_moment_discrepancy(single, single.detach()).backward()
    assert single.grad.isfinite().all()


def test_with_two_modalities_the_objective_is_the_papers():
    widths, target = {"v": 4, "a": 6}, torch.randn(5).double()
    out = network(widths)(batch_of(5, 16, widths))
    (v_shared, a_shared), (v_private, a_private) = out.shared.unbind(1), out.private.unbind(1)

    def orth(x, y):
        return (((x * y).sum(1) / x.norm(dim=1) / y.norm(dim=1)) ** 2).mean()

    def edl(evidence):
        return evidential_loss(evidence, target, 1e-4).mean()

    structural = (
        0.05 * (orth(v_private, v_shared) + orth(a_private, a_shared) + orth(v_private, a_private))
        + losses.central_moment_discrepancy(v_shared, a_shared)
        + 0.001 * (out.pooled - out.reconstructed).abs().sum() / 5
    )
    branches = [Evidence(*out.branches[:, k].T) for k in range(3)]
    evidential = edl(Evidence(*out.fused.T)) + 0.2 * sum(map(edl, branches))
    expected = structural + 0.7 * ((out.fused[:, 0] - target) ** 2).mean() + 0.3 * evidential
    torch.testing.assert_close(losses.total_loss(out, target, 0.3, LossSettings()), expected)
    torch.testing.assert_close(out.fused[:, 2], out.branches[..., 2].sum(1) + 1)


@pytest.mark.parametrize("length", [1, 2, 7, 13, 16])
def test_a_short_clips_prediction_does_not_depend_on_its_batch(length):
    model, alone, others = network(), batch_of(1, length), batch_of(3, 41)
    alone["face"][1][:] = False
    alone["voice"][1][:, 2:5] = False
    together = {}
    for name, (steps, mask) in alone.items():
        corrupted = steps.masked_fill(~mask[..., None], torch.nan)
        padded = pad(corrupted, (0, 0, 0, 41 - length), value=1e6), pad(mask, (0, 41 - length))
        together[name] = tuple(map(torch.cat, zip(padded, others[name], strict=True)))
    torch.testing.assert_close(model(together).fused[:1], model(alone).fused)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_every_part_learns_including_the_high_band_experts(count):
    widths = dict(list(WIDTHS.items())[:count])
    model = network(widths)
    loss = losses.total_loss(
        model(batch_of(4, 32, widths)), torch.randn(4).double(), 0.5, LossSettings()
    )
    loss.backward()
    assert [name for name, p in model.named_parameters() if p.grad.abs().max() < 1e-9] == []


def test_an_absent_modality_takes_no_part_in_the_loss():
    model, batch = network(), batch_of(4, 8)
    batch["face"][1][:] = False
    losses.total_loss(model(batch), torch.randn(4).double(), 0.5, LossSettings()).backward()
    assert all(p.grad is None or not p.grad.any() for p in model.paths["face"].parameters())


def test_every_ablation_is_a_different_model_or_objective():
    batch, target, loss_of = batch_of(4, 16), torch.randn(4).double(), {}
    for name, changes in {"whole": {}, **EVIDEP_ABLATIONS}.items():
        settings = changed(SeveritySettings(network={"width": 8}), changes)
        torch.manual_seed(0)
        output = EviDep(WIDTHS, settings.network).double().eval()(batch)
        loss_of[name] = losses.total_loss(output, target, 0.5, settings.training.loss).item()
    assert np.isfinite(list(loss_of.values())).all()
    assert len(set(loss_of.values())) == 1 + 7 + 8 + 2


@pytest.mark.parametrize(("branches", "voting"), [("shared", [0]), ("private", [1, 3])])
def test_only_the_chosen_branches_are_fused(branches, voting):
    batch = batch_of(1, 8)
    batch["face"][1][:] = False
    output = EviDep(WIDTHS, NetworkSettings(width=8, branches=branches)).double()(batch)
    torch.testing.assert_close(output.fused[0, 1], output.branches[0, voting, 1].sum())


def test_the_baseline_losses_match_their_references():
    target, values = torch.randn(6).double(), torch.rand(6, 100).double() + 0.1
    gaussian = -stats.norm.logpdf(target, values[:, 0], values[:, 1]) - np.log(2 * np.pi) / 2
    np.testing.assert_allclose(head_loss("gaussian", values[:, :2], target), gaussian)
    each = [
        mean_pinball_loss(target, values[:, n], alpha=a) for n, a in enumerate(QUANTILE_LEVELS, 1)
    ]
    assert head_loss("quantiles", values, target).mean().item() == pytest.approx(2 * np.mean(each))
