"""Having the workers listen to recordings, and reading what they stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from evimood.corpora.manifest import Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import Speech
from evimood.errors import EvimoodError
from evimood.extraction.planning import request_or_problem
from evimood.extraction.running import Planned, Result, Results
from evimood.extraction.speakers.checks import Kept, holds_two_voices
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input, Requester
from evimood.extractors.speakers.voices import Diarization, Voice, read_diarizations
from evimood.extractors.specs import ExtractorSpec
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.runtime.progress import say

Fulfil = Callable[[str, list[Planned]], Results]


@dataclass(frozen=True)
class Hearing:
    registry: Registry
    requester: Requester
    fulfil: Fulfil

    def diarize(self, recordings: Iterable[Recording]) -> dict[Recording, Result]:
        return self._run("Diarising", self.registry.diarizer(is_sample=False), _whole(recordings))

    def compare_channels(self, recordings: Iterable[Recording]) -> dict[Recording, Result]:
        return self._run("Comparing channels", self.registry.named("channels"), _whole(recordings))

    def enrol(self, files: Sequence[Source]) -> list[Voice]:
        """The voice in each file of `interviewer_voice`."""
        voices, faults = [], []
        for file, result in self._sample("Enrolling", {f: Input((f,)) for f in files}).items():
            if heard := diarizations_in(result):
                voices += heard[0].voices
                if holds_two_voices(heard):
                    say(f"{file} seems to hold two voices. Give a file with the interviewer alone.")
            else:
                reason = str(result.outcome.reason).removeprefix(f"{file.name}: ")
                faults.append(f"{file}: {reason}.")
        if faults:
            remedy = "Each file must hold one interviewer's speech. Replace or remove it."
            raise EvimoodError(f"interviewer_voice: {' '.join(faults[:3])} {remedy}")
        return voices

    def given_voices(self, speech: Mapping[Recording, Speech]) -> dict[str, Kept]:
        """By recording, of the speech that its files or settings give as the participant's."""
        inputs: dict[tuple[Recording, bool], Input] = {}
        for recording, spoken in speech.items():
            if (sound := recording.sound) and not isinstance(spoken.spans, Problem):
                inputs[recording, True] = Input.of_sound(sound, recording.selection, spoken.spans)
                if others := spoken.timing and spoken.timing.others_spans():
                    all_channels = Selection(track=recording.selection.track)
                    inputs[recording, False] = Input.of_sound(sound, all_channels, others)
        results, kept = self._sample("Checking voices", inputs), {}
        for recording in speech:
            theirs, rest = (
                diarizations_in(results.get((recording, is_kept))) for is_kept in (True, False)
            )
            if theirs:
                left_out = rest[0].voices[0] if rest else None
                kept[recording.recording] = Kept(
                    recording.subject, theirs[0].voices[0], left_out, holds_two_voices(theirs)
                )
        return kept

    def _sample[Key](self, title: str, inputs: Mapping[Key, Input]) -> dict[Key, Result]:
        return self._run(title, self.registry.diarizer(is_sample=True), inputs)

    def _run[Key](
        self, title: str, extractor: ExtractorSpec, inputs: Mapping[Key, Input]
    ) -> dict[Key, Result]:
        if not inputs:
            return {}
        planned = {k: request_or_problem(self.requester, extractor, i) for k, i in inputs.items()}
        results = self.fulfil(title, list(planned.values()))
        return {key: results[item] for key, item in planned.items()}


def diarizations_in(result: Result | None) -> list[Diarization]:
    """There are none if it failed or holds no speech."""
    return read_diarizations(result.entry) if result and result.entry else []


def _whole(recordings: Iterable[Recording]) -> dict[Recording, Input]:
    return {r: Input.of_sound(r.sound, r.selection, None) for r in recordings if r.sound}
