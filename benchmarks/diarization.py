"""How well `diarize: true` keeps the participant's speech, through a study's own stages.

python benchmarks/diarization.py DATA [spliced] [real] [checks] [cost] [long] [words]

DATA holds eatd/, emodb/, first-impressions/, pdch/ and conversations/. The diariser's constants
were set on EATD's training speakers, six of EmoDB's, and every other transcript of PDCH. The
interviews here are made from the rest, except that EmoDB's six appear as participants.
"""

import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from measuring import measure
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from transcription_accuracy import characters, edit_distance

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import evimood
from evimood.media.audio import RATE, open_sound
from evimood.media.sources import Source
from evimood.media.spans import difference, union
from evimood.media.transcripts import read_turns
from evimood.runtime.layout import Study
from evimood.settings.params import Params
from evimood.stages import extract
from support.interviews import (
    Interview,
    Speaker,
    eatd_speakers,
    emodb_speakers,
    splice,
    turn_patterns,
)

HELD_OUT_EMODB = ("emodb-12", "emodb-14", "emodb-15", "emodb-16")
CALM = ("neutral", "boredom", "sadness")


def run(folder, table, **settings):
    """Extracts a corpus, and returns the folder of its features."""
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "table.csv", index=False)
    corpus = {"format": "table", "path": "table.csv", "kinds": ["voice"]} | settings
    params = Params.model_validate({"corpora": {"a": corpus}})
    extract.extract_corpus(Study(folder, params), "a")
    return folder / "features" / "a"


def table_of(interviews, folder):
    files = [i.write(folder / f"{name}.wav") for name, i in interviews.items()]
    return pd.DataFrame(
        {"subject": list(interviews), "recording": list(interviews), "audio": files}
    )


def diarized(interviews, folder, **settings):
    features = run(folder, table_of(interviews, folder), diarize=True, **settings)
    return pd.read_parquet(features / "turns")


def scored(interviews, turns):
    """A row for each interview."""
    rows = []
    for name, interview in interviews.items():
        theirs = turns[turns.recording == name]
        kept = theirs[theirs.role == "participant"]
        reference, found = Annotation(), Annotation()
        for speaker, spans in interview.truth.items():
            for span in spans:
                reference[Segment(*span), speaker] = speaker
        for turn in theirs.itertuples():
            found[Segment(turn.start, turn.end), turn.speaker] = turn.speaker
        whole = Timeline([Segment(0, reference.get_timeline().extent().end)])  # as far as labelled
        errors = [
            DiarizationErrorRate(**options)(reference, found, uem=whole, detailed=True)
            for options in ({}, {"collar": 0.5, "skip_overlap": True})
        ]
        right, all_kept, spoken = interview.tally(list(zip(kept.start, kept.end, strict=True)))
        rows.append(
            {"right": right, "kept": all_kept, "spoken": spoken * bool(len(kept))}
            | {"unknown": kept.empty, "swapped": not kept.empty and right <= all_kept / 2}
            | {f"total{n}": e["total"] for n, e in enumerate(errors)}
            | {f"wrong{n}": e["total"] * e["diarization error rate"] for n, e in enumerate(errors)}
        )
    return pd.DataFrame(rows)


def report(title, scores):
    total = scores.sum()
    print(
        f"RESULT {title}: {len(scores)} recordings, {total.unknown:.0f} unknown, "
        f"{total.swapped:.0f} swapped; precision {total.right / max(total.kept, 1e-9):.1%}, recall "
        f"{total.right / max(total.spoken, 1e-9):.1%}; DER {total.wrong0 / total.total0:.1%}, or "
        f"{total.wrong1 / total.total1:.1%} with a collar and no overlap",
        flush=True,
    )


def clinic(participants, staff, data, seed, **options):
    rng, patterns = np.random.default_rng(seed), turn_patterns(data)[1::2]
    return {
        person.name: splice(person, [interviewer], patterns[rng.integers(50)], rng, **options)
        for person, interviewer in zip(participants, cycle(staff))
    }


def eatd_clinic(data):
    """The participants, and the four who say most as the staff."""
    speakers = eatd_speakers(data, "v", 15)
    staff = sorted(speakers, key=lambda speaker: speaker.seconds)[-4:]
    return [speaker for speaker in speakers if speaker not in staff], staff


def spliced(data, folder):
    people, staff = eatd_clinic(data)
    videos = sorted((data / "first-impressions" / "videos").iterdir())
    english = [s for file in videos[36:] if (s := Speaker(file.stem, (file,))).seconds > 8]
    sets = {
        "Mandarin, clinics of 12 with one interviewer": [
            clinic(people[12 * n : 12 * n + 12], [staff[n]], data, n) for n in range(2)
        ],
        "Mandarin, one clinic with three interviewers": [clinic(people[24:], staff[1:], data, 2)],
        "Mandarin, answers of at most 1.2 s": [
            clinic(people[::4], staff[3:], data, 3, longest_answer=1.2)
        ],
        "English, 15 s of the participant": [clinic(english[:20], staff[2:], data, 4)],
    }
    for title, emotions in ("EmoDB, calm", CALM), ("EmoDB, all seven emotions", None):
        speakers = emodb_speakers(data, emotions)
        sets[title] = [
            clinic([s for s in speakers if s is not interviewer], [interviewer], data, n)
            for n, interviewer in enumerate(speakers)
            if interviewer.name in HELD_OUT_EMODB
        ]
    genders = {speaker.name: speaker.gender for speaker in speakers}
    for number, (title, clinics) in enumerate(sets.items()):
        folders = (folder / f"{number}-{n}" for n in range(len(clinics)))
        scores = pd.concat(scored(c, diarized(c, f)) for c, f in zip(clinics, folders, strict=True))
        report(title, scores)
        if title.startswith("EmoDB"):
            pairs = [set(map(genders.get, i.truth)) for c in clinics for i in c.values()]
            report(f"{title}, same sex", scores[[len(pair) == 1 for pair in pairs]])


def real_recordings(data):
    """In a meeting or a call, whoever says most stands for the participant."""
    for file in (*sorted(data.glob("conversations/*.flac")), *sorted(data.glob("pdch/**/*.wav"))):
        is_consultation = file.suffix == ".wav"
        labels = next(
            file.parent.glob(f"{file.stem}_*.txt" if is_consultation else f"{file.stem}.rttm")
        )
        turns = read_turns(Source(labels), ("医生", "患者"))
        truth = {
            who: union(t.span for t in turns if t.speaker == who)
            for who in sorted({turn.speaker for turn in turns})
        }
        most = max(truth, key=lambda who: sum(end - start for start, end in truth[who]))
        with open_sound(Source(file)) as sound:
            name = file.parent.name if is_consultation else file.stem
            yield name, Interview(sound[:], truth, "患者" if is_consultation else most)


def real(data, folder):
    """Each by itself, since no interviewer recurs: as it is, and with the others enrolled.

    The enrolled speech is cut from the recording itself, which flatters the choice of roles.
    """
    scores = {"no enrolment": [], "enrolled": []}
    for name, interview in real_recordings(data):
        theirs, staff = interview.truth[interview.participant], folder / name / "staff"
        staff.mkdir(parents=True)
        for number, spans in enumerate(interview.truth.values()):
            cuts = [
                interview.samples[int(a * RATE) : int(b * RATE)]
                for a, b in difference(spans, theirs)
            ]
            if sum(map(len, cuts)) >= 2 * RATE:
                soundfile.write(staff / f"{number}.wav", np.concatenate(cuts), RATE)
        enrolment = {"interviewer_voice": "staff"} if any(staff.iterdir()) else {}
        for title, settings in zip(scores, ({}, enrolment), strict=True):
            one = {name: interview}
            scores[title].append(scored(one, diarized(one, folder / name, **settings)))
            report(f"{name}, {title}", scores[title][-1])
    for title, rows in scores.items():
        report(f"conversations, {title}", pd.concat(rows[:5]))
        report(f"PDCH, {title}", pd.concat(rows[5:]))


def checks(data, folder):
    """The check of voices: false alarms on real single speakers, and what it catches."""

    def flagged(title, table, **settings):
        quality = pd.read_parquet(run(folder / title, table, **settings) / "quality.parquet")
        phrases = "two voices", "same person", "nothing was kept"
        counts = {p: int(quality.reason.fillna("").str.contains(p).sum()) for p in phrases}
        print(f"RESULT {title}: {len(table)} recordings; {counts}", flush=True)

    files = sorted(data.glob("eatd/v_*/*.opus"))
    eatd = pd.DataFrame({"subject": [f.parent.name for f in files], "audio": files})
    flagged("EATD", eatd.assign(recording=range(len(eatd))), participant_only=True)
    videos = pd.read_csv(data / "first-impressions" / "recordings.csv").tail(36)
    videos["audio"] = [data / "first-impressions" / name for name in videos.video]
    flagged("First Impressions", videos[["subject", "recording", "audio"]], participant_only=True)
    people, staff = eatd_clinic(data)
    interviews = clinic(people[:24], staff[:2], data, 5)
    table = table_of(interviews, folder)
    flagged("interviews given as participant_only", table, participant_only=True)
    for title, swapped in ("right turns", 0), ("six with swapped turns", 6):
        for number, (name, interview) in enumerate(interviews.items()):
            rows = [
                (*span, "participant" if (who == name) != (number < swapped) else "interviewer")
                for who, spans in interview.truth.items()
                for span in spans
            ]
            turns = pd.DataFrame(sorted(rows), columns=["start", "end", "speaker"])
            turns.to_csv(folder / f"{name}.csv", index=False)
        flagged(title, table.assign(turns=[folder / f"{name}.csv" for name in interviews]))


def cost(data, folder):
    """Whole commands, on the same sound. Joined into longer files, it needs fewer checks."""
    people, staff = eatd_clinic(data)
    interviews = clinic(people[:24], staff[:1], data, 6)
    sounds = [interview.samples for interview in interviews.values()]
    joined = {str(n): Interview(np.concatenate(sounds[n::6]), {}, "") for n in range(6)}
    print(f"RESULT {sum(map(len, sounds)) / RATE / 60:.0f} minutes")
    checked = {"participant_only": True}
    unchecked = checked | {"check_voices": False}
    for title, recordings, settings in (
        ("24 files, voice", interviews, unchecked),
        ("24 files, voice and its check", interviews, checked),
        ("6 files, voice", joined, unchecked),
        ("6 files, voice and its check", joined, checked),
        ("24 files, diarising and the participant's voice", interviews, {"diarize": True}),
    ):
        study = evimood.init(folder / title)
        table_of(recordings, folder).to_csv(study / "table.csv", index=False)
        evimood.add("a", study / "table.csv", "table", study=study, **settings)
        print(f"RESULT {title}: {measure('evimood', 'stage', 'extract', cwd=study)}")
    for entry in Study.open(study).store.root.glob("voice/*/*"):
        entry.unlink()
    print(f"RESULT that voice alone: {measure('evimood', 'stage', 'extract', cwd=study)}")


def long(data, folder):
    """Memory and time against length. The two speakers' speech repeats, each time in a new room."""
    rng, patterns, (_, staff) = np.random.default_rng(7), turn_patterns(data), eatd_clinic(data)
    parts = [splice(staff[3], staff[2:3], patterns[n], rng).samples for n in range(10)]
    soundfile.write(folder / "staff.wav", np.concatenate(staff[2].phrases), RATE)
    for repeats in 5, 60:
        with soundfile.SoundFile(path := folder / f"{repeats}.wav", "w", RATE, 1) as file:
            for part in islice(cycle(parts), repeats):
                file.write(part)
        options = "--diarize", "--interviewer-voice", folder / "staff.wav", "--out", folder / "out"
        used = measure("evimood", "extract", path, *options)
        hours = soundfile.info(path).duration / 3600
        print(f"RESULT {hours:.1f} hours: {used}, {used.largest:.2f} GiB in one process")


def words(data, folder):
    """Whether Whisper's words land in the right answer. Each answer is one of EmoDB's sentences."""
    table = pd.read_csv(data / "emodb" / "recordings.csv", dtype=str).query("emotion in @CALM")
    table = table.drop_duplicates(["subject", "sentence"])  # Whisper would take a repeat for a loop
    files = {subject: list(rows.audio) for subject, rows in table.groupby("subject")}
    answers, parts, turns, clock = [*files["12"], *files["14"], *files["16"]], [], [], 0
    for pair in zip(cycle(files["15"]), answers):
        for who, file in zip(("interviewer", "participant"), pair, strict=True):
            parts.append(np.r_[soundfile.read(data / "emodb" / file)[0], np.zeros(RATE // 2)])
            turns.append((clock, (clock := clock + len(parts[-1]) / RATE) - 0.5, who))
    soundfile.write(folder / "a.wav", np.concatenate(parts), RATE)
    pd.DataFrame(turns, columns=["start", "end", "speaker"]).to_csv(folder / "a.csv")
    settings = {"transcribe": True, "language": "de", "kinds": ["text"], "check_voices": False}
    interview = pd.DataFrame({"subject": ["a"], "audio": "a.wav", "turns": "a.csv"})
    rows = pd.read_parquet(run(folder, interview, **settings) / "transcripts")
    starts = np.array([start for start, _, _ in turns[1::2]])
    late = np.abs(rows.time.to_numpy()[:, None] - starts)
    latest = late.min(axis=1).max()
    texts = rows.text.groupby(late.argmin(axis=1)).sum().reindex(range(len(answers)), fill_value="")
    alone = pd.DataFrame(
        {"subject": range(len(answers)), "audio": [data / "emodb" / a for a in answers]}
    )
    apart = pd.read_parquet(
        run(folder / "b", alone, participant_only=True, **settings) / "transcripts"
    )
    pairs = list(zip(map(characters, texts), map(characters, apart.text), strict=True))
    differing = sum(edit_distance(*pair) for pair in pairs) / sum(len(text) for _, text in pairs)
    print(pd.DataFrame({"together": texts, "alone": apart.text}).to_string())
    print(
        f"RESULT {len(rows)} rows for {len(answers)} answers, at most {latest:.2f} s off; "
        f"{differing:.1%} of the characters differ from transcribing each answer by itself"
    )


if __name__ == "__main__":
    data, *names = sys.argv[1:]
    for part in spliced, real, checks, cost, long, words:
        if part.__name__ in names or not names:
            with TemporaryDirectory() as scratch:
                part(Path(data).absolute(), Path(scratch))
