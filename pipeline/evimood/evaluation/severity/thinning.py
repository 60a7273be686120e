"""The paper's Figure 10: a trained network on visits that have lost some of their steps."""

import numpy as np
from safetensors.numpy import save_file

from evimood.evaluation.model_files import Tensors, prefixed
from evimood.evaluation.severity.fits import MISSING_RATES, Fit, steps_left
from evimood.evaluation.severity.network import Network
from evimood.evaluation.summaries import summarise, summary_matrices, summary_widths
from evimood.evaluation.timelines import Stream, Timeline
from evimood.runtime.devices import torch_device
from evimood.runtime.store import storing
from evimood.runtime.worker import Context


def thinned(timeline: Timeline, rate: float, seed: int) -> Timeline:
    """Each modality loses that share of its steps, and keeps at least one.

    With one seed, what a lower rate loses a higher one loses too.
    """
    generator, streams = np.random.default_rng(seed), {}
    for kind, stream in timeline.streams.items():
        count = steps_left(len(stream.steps), rate)
        kept = np.sort(generator.permutation(len(stream.steps))[:count])
        streams[kind] = Stream(stream.values[kept], stream.steps[kept])
    return Timeline(timeline.length, streams)


def read_thinned(context: Context, fit: Fit) -> None:
    device = torch_device(context.device, threads=1)
    network = Network.from_tensors(fit.read("network"), fit.settings, device)
    network.on_progress = context.still_working
    tensors: Tensors = {}
    for rate in MISSING_RATES:
        scaled = (
            network.scaled(thinned(fit.timeline(n), rate, seed)) for seed, n in enumerate(fit.test)
        )
        tensors |= prefixed(f"readings-{rate}", network.readings(scaled))
        summaries = [
            summarise(thinned(fit.cohort.timeline(n), rate, seed))
            for seed, n in enumerate(fit.test)
        ]
        context.report(rate)
        tensors |= prefixed(
            f"summaries-{rate}", summary_matrices(summaries, summary_widths(summaries))
        )
    with storing(fit.thinning.entry) as draft:
        save_file(tensors, draft)
