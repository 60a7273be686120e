"""One-microphone interviews, spliced from real voices in the turns of real consultations."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import soundfile
from scipy.ndimage import binary_closing
from scipy.signal import fftconvolve, lfilter

from evimood.media.audio import RATE, open_sound
from evimood.media.sources import Source
from evimood.media.spans import difference, intersection, total_seconds, union

_TURN = re.compile(r"^(\d+):(\d+)-(\d+):(\d+).*\n(医生|患者)", re.M)
_STEP = RATE // 50


@dataclass(frozen=True)
class Speaker:
    name: str
    files: tuple
    gender: str | None = None

    @cached_property
    def phrases(self):
        """The speech between pauses of 0.3 s or more."""
        phrases = []
        for file in self.files:
            with open_sound(Source(file)) as sound:
                samples = sound[:]
            frames = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP)
            level = 10 * np.log10((frames**2).mean(axis=1) + 1e-10)
            floor, peak = np.percentile(level, [5, 97])
            is_loud = np.pad(level > max(peak - 30, (floor + peak) / 2 - 3), 15)
            edges = np.flatnonzero(np.diff(binary_closing(is_loud, np.ones(15)))) - 14
            gain = 0.1 / 10 ** (peak / 20)
            spans = (span for span in edges.reshape(-1, 2) if span[1] - span[0] >= 20)
            phrases += [gain * frames[first:last].ravel() for first, last in spans]
        return phrases

    @property
    def seconds(self):
        return sum(map(len, self.phrases)) / RATE


def emodb_speakers(data, emotions=None):
    table = pd.read_csv(data / "emodb" / "recordings.csv", dtype=str)
    table = table[table.emotion.isin(emotions)] if emotions else table
    return [
        Speaker(f"emodb-{name}", tuple(data / "emodb" / a for a in rows.audio), rows.gender.iloc[0])
        for name, rows in table.groupby("subject")
    ]


def eatd_speakers(data, prefix, least_seconds):
    """`prefix` is t for the corpus's training speakers, and v for the others."""
    folders = sorted((data / "eatd").glob(f"{prefix}_*"))
    speakers = (Speaker(f.name, tuple(sorted(f.glob("*.opus")))) for f in folders)
    return [speaker for speaker in speakers if speaker.seconds >= least_seconds]


def turn_patterns(data):
    """For each of PDCH's transcripts: whether each turn is the patient's, its start and its end."""
    patterns = []
    for file in sorted(data.glob("pdch/*/wav_data/*/0_*.txt")):
        turns = [
            (who == "患者", 60 * int(m0) + int(s0), 60 * int(m1) + int(s1))
            for m0, s0, m1, s1, who in _TURN.findall(file.read_text("utf-8"))
        ]
        patterns += [turns] * (len(turns) >= 100)
    return patterns


@dataclass(frozen=True)
class Interview:
    samples: np.ndarray
    truth: dict  # by speaker's name, when they speak
    participant: str

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, self.samples, RATE)
        return path

    def tally(self, kept):
        """In seconds: the participant's speech that was kept, all kept speech, and all of theirs.

        Overlap counts against the first two ratios, since it is neither theirs alone nor to keep.
        """
        theirs = self.truth.get(self.participant, [])
        others = [
            s for name, spans in self.truth.items() if name != self.participant for s in spans
        ]
        right = total_seconds(intersection(kept, difference(theirs, others)))
        return np.array(
            [right, total_seconds(intersection(kept, theirs + others)), total_seconds(theirs)]
        )


def splice(participant, interviewers, pattern, rng, seconds=120, companion=None, longest_answer=20):
    """It ends early if the participant runs out of speech, so that none of theirs is repeated.

    One change of speaker in ten overlaps, and a listener may put in a word during a long turn.
    Each room has its own echo and noise. In half of them, people differ in their distance from the
    microphone, and in the rest only their voices tell them apart.
    """
    people = [participant, *interviewers, *filter(None, [companion])]
    left = {person.name: [] for person in people}
    tracks = {person.name: np.zeros((seconds + 30) * RATE, np.float32) for person in people}
    truth = {person.name: [] for person in people}

    def say(person, start, length):
        queue, end = left[person.name], start + length
        while end - start > 0.25:
            if not queue:
                if person is participant and truth[person.name]:
                    break
                queue += [person.phrases[n] for n in rng.permutation(len(person.phrases))]
            phrase, most = queue.pop(), round((end - start) * RATE)
            if len(phrase) > most + RATE // 2:
                queue.append(phrase[most:])
            piece, first = phrase[:most], round(start * RATE)
            fade = np.minimum(1, np.minimum(*[np.arange(len(piece))[::s] for s in (1, -1)]) / 160)
            tracks[person.name][first : first + len(piece)] += piece * fade
            truth[person.name].append((start, start + len(piece) / RATE))
            start += len(piece) / RATE + rng.uniform(0.1, 0.5)
        return truth[person.name][-1][1]

    first = rng.integers(len(pattern) - 60)
    clock, last, last_end = 0.5, None, pattern[first][1]
    for is_patient, start, end in pattern[first:]:
        if clock > seconds or (truth[participant.name] and not left[participant.name]):
            break
        side = [participant, participant, companion or participant] if is_patient else interviewers
        person = rng.choice(side or [participant])
        longest = longest_answer if is_patient else 20
        length = float(np.clip(end - start + rng.uniform(-0.6, 0.2), 0.4, longest))
        gap = np.clip(start - last_end, 0, 4) + rng.uniform(0.05, 0.6)
        if last not in (None, person) and rng.random() < 0.1:
            gap = -rng.uniform(0.1, 0.4)
        begun = max(clock + gap, 0)
        clock, last, last_end = say(person, begun, length), person, end
        if is_patient and interviewers and clock - begun > 4 and rng.random() < 0.3:
            say(interviewers[0], rng.uniform(begun + 1, clock - 1), 0.4)
    spoken = {name: union(spans) for name, spans in truth.items() if spans}
    samples = in_a_room([track[: round((clock + 1) * RATE)] for track in tracks.values()], rng)
    return Interview(samples, spoken, participant.name)


def in_a_room(tracks, rng):
    """Reverberation of 0.2 to 0.6 s, levels within 10 dB, and noise 15 to 30 dB below speech."""
    decay = 10 ** (-3 * np.arange(RATE // 2) / RATE / rng.uniform(0.2, 0.6))
    mixed = np.zeros(len(tracks[0]))
    for track in tracks if rng.random() < 0.5 else [sum(tracks)]:
        response = rng.standard_normal(len(decay)) * decay
        response *= 10 ** (-rng.uniform(2, 12) / 20) / np.linalg.norm(response)
        response[0] = 1
        mixed += 10 ** (rng.uniform(-5, 5) / 20) * fftconvolve(track, response)[: len(track)]
    noise = lfilter([1], [1, -0.9], rng.standard_normal(len(mixed)))
    speech_level = np.sqrt(np.mean(mixed[sum(map(np.abs, tracks)) > 0] ** 2))
    mixed += noise / noise.std() * speech_level * 10 ** (-rng.uniform(15, 30) / 20)
    return (0.5 * mixed / np.abs(mixed).max()).astype(np.float32)
