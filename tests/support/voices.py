"""Made-up voiceprints, about as alike as real ones: 0.96 within a person and 0.8 between two."""

import zlib

import numpy as np

from evimood.extractors.speakers.voices import WIDTH, Diarization, Voice


def direction(seed):
    vector = np.random.default_rng(zlib.crc32(repr(seed).encode())).standard_normal(WIDTH)
    return vector / np.linalg.norm(vector)


def voiceprint(person, occasion):
    parts = np.array([direction("anyone"), direction(person), direction((person, occasion))])
    parts[1:] -= np.outer(parts[1:] @ parts[0], parts[0])
    mixed = np.sqrt([0.8, 0.165, 0.035]) @ parts
    return mixed / np.linalg.norm(mixed)


def voice(person, occasion, seconds=30.0, spans=()):
    return Voice(voiceprint(person, occasion), seconds, np.reshape(spans, (-1, 2)))


def diarizations(voices, evidence=5.0):
    """All as one voice, and then each apart."""
    seconds = np.array([part.seconds for part in voices])
    mean = seconds @ [part.voiceprint for part in voices]
    spans = np.vstack([part.spans for part in voices])
    merged = Voice(mean / np.linalg.norm(mean), seconds.sum(), spans)
    apart = [Diarization(evidence, list(voices), np.zeros((0, 2)))] * (len(voices) > 1)
    return [Diarization(0.0, [merged], np.zeros((0, 2))), *apart]
