"""Each corpus in miniature: its real layout and its known faults, with invented people.

Only the ids that errata name are real.
"""

import io
import json
import shutil
import tarfile
import zipfile

import numpy as np
import soundfile
from openpyxl import Workbook

from evimood.extractors.face.columns import DESCRIPTORS
from support.media import RATE, demo_video, silence, speech, write_wav
from support.studies import write

INTERVIEWER_WORDS = "have you been diagnosed with depression"
WOZ_SPLITS = {
    "train": [318, 367, 373, 381, 402, 409, 440, 451, 487, 901, 902],
    "dev": [903, 904],
    "test": [905, 906, 907, 908],
}
EXTENDED_SPLITS = {"train": [409, 901, 905, *range(951, 957)], "dev": [957], "test": [958, 959]}
CLNF_UNITS = [f"AU{n:02d}_r" for n in (1, 2, 4, 5, 6, 9, 10, 12, 14, 15, 17, 20, 25, 26)]
CLNF_UNITS += [f"AU{n:02d}_c" for n in (4, 12, 15, 23, 28, 45)]


def phq_of(person):
    return 14 if person % 2 else 3


def voice_of(person, seconds=2):
    """Unlike anyone else's."""
    noise = np.random.default_rng(person).normal(0, 0.002, seconds * RATE)
    return speech(person % 60 + 1)[: seconds * RATE] * 0.9 + noise


def _wav_bytes(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format="WAV")
    return file.getvalue()


def face_file(columns, person, separator=",", frames=40, failed="0", lead=()):
    generator = np.random.default_rng(person)
    lines = [["frame", *lead, "timestamp", "confidence", "success", *columns]]
    for frame in range(frames):
        values = [
            str(frame % 2) if "_c" in c else f"{generator.uniform(0.1, 1):.3f}" for c in columns
        ]
        state = ["0.1", "0", *[failed] * len(columns)] if frame == 1 else ["0.98", "1", *values]
        lines.append([str(frame + 1), *["0"] * len(lead), f"{frame / 10:.3f}", *state])
    return "".join(separator.join(line) + "\n" for line in lines)


def _woz_files(person):
    """Ellie speaks for two seconds, and after a second the participant does."""
    late = 34.319917 if person == 318 else 0
    audio = np.concatenate([silence(late), voice_of(1), silence(1), voice_of(person)])
    turns = [
        "start_time\tstop_time\tspeaker\tvalue",
        "0.000\t0.050\tParticipant\t<sync",
        *[f"0.100\t2.000\tEllie\tdepression_diagnosed ({INTERVIEWER_WORDS})"] * (person != 451),
        "",
        "2.200\t2.400\tParticipant\tscrubbed_entry",
        "2.500\t2.600\tParticipant\t",
        f"3.000\t{5.02 if person == 381 else 5}\tParticipant\tum {person} pots xxx <laughter>",
        *["360.000\t362.000\tParticipant\tsorry that is my phone"] * (person == 373),
    ]
    gaze = [f"{axis}_{eye}" for eye in ("0", "1", "h0", "h1") for axis in "xyz"]
    frames = 20 if person == 402 else 40
    pose = ["Tx", "Ty", "Tz", "Rx", "Ry", "Rz"]
    files = {
        "AUDIO.wav": _wav_bytes(audio),
        "TRANSCRIPT.csv": ("\r\n" if person == 901 else "\n").join(turns),
        "CLNF_pose.txt": face_file(pose, person, ", ", frames, "-1.#IND" if person == 367 else "0"),
        "CLNF_gaze.txt": face_file(gaze, person, ", ", frames),
        "CLNF_AUs.txt": face_file(CLNF_UNITS, person, ", ", frames, "-100"),
        "COVAREP.csv": "0,0,-Inf\n",
    }
    sidecar = {f"._{person}_TRANSCRIPT.csv": b"\x00\x05\x16\x07\xb0"} if person == 487 else {}
    return sidecar | {f"{person}_{name}": content for name, content in files.items()}


def daic_woz(root, packed=True):
    for person in (person for people in WOZ_SPLITS.values() for person in people):
        if not packed:
            for name, content in _woz_files(person).items():
                write(root / f"{person}_P" / name, content)
            continue
        path = write(root / f"{person}_P.zip", b"")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in _woz_files(person).items():
                archive.writestr(name, content)
        if person == 440:
            path.write_bytes(path.read_bytes()[:-2500])

    def rows(split):
        flags = {p: int(phq_of(p) >= 10 and p != 409) for p in WOZ_SPLITS[split]}
        return [f"{p},{flag},{phq_of(p)},{p % 3 % 2}" for p, flag in flags.items()]

    header = "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender,PHQ8_Sleep"
    for split, ending in ("train", "\n"), ("dev", "\r\n"):
        text = ending.join([header, *(f"{row}," for row in rows(split))])
        write(root / f"{split}_split_Depression_AVEC2017.csv", text)
    unlabelled = ["participant_ID,Gender", *(f"{person},1" for person in WOZ_SPLITS["test"])]
    write(root / "test_split_Depression_AVEC2017.csv", "\n".join(unlabelled))
    labelled = ["Participant_ID,PHQ_Binary,PHQ_Score,Gender", *rows("test"), ",,,"]
    write(root / "full_test_split.csv", "\r\r\n".join(labelled))
    return root


def _extended_files(person):
    lines = [
        "Start_Time,End_Time,Text,Confidence",
        f'3.0,5.0,"well, {person} pots on the balcony",0.91',
        "0.0,300.0,yes,0.5",
        "9.0,8.0,backwards,0.9",
    ]
    audio = np.concatenate([voice_of(1), silence(1), voice_of(person + 7)])
    return {
        f"features/{person}_BoVW_openFace_2.1.0_Pose_Gaze_AUs.csv": "1,2,3\n",
        f"{person}_AUDIO.wav": _wav_bytes(audio),
        f"features/{person}_OpenFace2.1.0_Pose_gaze_AUs.csv": face_file(DESCRIPTORS, person),
        f"{person}_Transcript.csv": "\n".join(lines),
    }


def e_daic(root, packed=True):
    for split, people in EXTENDED_SPLITS.items():
        rows = [
            f"{p},{'male' if p % 3 else 'female'} ,{int(p == 901)},{phq_of(p)},0," for p in people
        ]
        header = "Participant_ID,Gender,PHQ_Binary,PHQ_Score,PCL-C (PTSD),PTSD Severity"
        write(root / "labels" / f"{split}_split.csv", "\r\n".join([header, *rows]))
        for person in people:
            folder = root / "data" / f"{person}_P"
            for name, content in _extended_files(person).items():
                write(folder / name, content)
            if packed:
                with tarfile.open(folder.with_suffix(".tar.gz"), "w:gz") as archive:
                    archive.add(folder, folder.name)
                shutil.rmtree(folder)
    write(root / "labels" / "detailed_lables.csv", "Participant,gender\n901,unknown\n")
    return root


def _avec_visits():
    """People 901 and 902 come back in another split."""
    yield from ((f"{901 + n}_1", "Training") for n in range(10))
    yield from [("901_2", "Development"), ("911_1", "Development"), ("902_2", "Testing")]
    yield from ((f"{912 + n}_1", "Testing") for n in range(4))


def avec2013(root):
    for number, (visit, split) in enumerate(_avec_visits(), 1):
        video = root / f"{split}_AudioVisual" / split / f"{visit}_cut_combined.mp4"
        write(video, demo_video(number).read_bytes())
        write(root / f"{split}_DepressionLabels" / f"{visit}_Depression.csv", f"{number * 2}\r\n")
    return root


def avec2014(root):
    for number, (visit, split) in enumerate(_avec_visits(), 1):
        for offset, task in (20, "Freeform"), (40, "Northwind"):
            video = root / "AVEC2014_AudioVisual/Video" / split / task / f"{visit}_{task}_video.mp4"
            write(video, demo_video(number + offset).read_bytes())
            write(video.with_name(f"._{video.name}"), b"\0\5")
        labels = (
            root
            / "AVEC2014_DepressionLabels/AVEC2014_DepressionLabels"
            / f"{split}_DepressionLabels"
        )
        if split == "Testing":
            labels = root / "AVEC2014_Labels_Testset/Testing/DepressionLabels"
        write(labels / f"{visit}_Depression.csv", f"{number * 2}")
    return root


def write_workbook(path, *sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for number, rows in enumerate(sheets, 1):
        sheet = workbook.create_sheet(f"Sheet{number}")
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    workbook.save(path)
    return path


def cmdc(root):
    people = [*(f"HC{n}" for n in range(91, 98)), "MDD20", "MDD21", "MDD91", "MDD92"]
    items = [f"PHQ-{n}" for n in range(1, 10)]
    rows = [["ID", *items, "PHQtotal", "HAMDtotal", "age", "gender", "MDD", "VideoAvailabe"]]
    for number, person in enumerate(people):
        item = {"MDD20": 2, "MDD21": 3}.get(person, int(person.startswith("MDD")))
        total = None if person == "MDD91" else 9 * item
        listed = person.replace("MDD21", "MDD20")
        rows.append([listed, *[item] * 9, total, None, 30 + number, "F", int(item > 0), number % 2])
        for question in (2, 10):
            stem = root / "part1" / person / f"Q{question}"
            write_wav(stem.with_suffix(".wav"), voice_of(2000 + 20 * number + question))
            write(
                stem.with_suffix(".txt"), f"比如：我有{number}个朋友。\n比如：第{question}个问题。"
            )
            write(stem.with_suffix(".pkl"), b"never opened")
            write(stem.with_name(f"vector_Q{question}.csv"), "0.1,0.2")
            if number % 2:
                table = face_file(DESCRIPTORS, 20 * number + question, ", ", lead=["face_id"])
                write(stem.with_suffix(".csv"), table)
    write(root / "part1" / "HC91" / "Q2.wav", b"")
    write_workbook(root / "SubjectInfo.xlsx", rows)
    return root


def eatd(root):
    people = [*(f"t_{n}" for n in range(901, 910)), "v_901", "v_902", "v_903"]
    for number, person in enumerate(people):
        raw = 43 if number % 2 else 42
        write(root / person / "label.txt", f"{raw}.0")
        write(root / person / "new_label.txt", f"{raw * 1.25:.6f}")
        for index, task in enumerate(("positive", "neutral", "negative")):
            samples = voice_of(3000 + 3 * number + index)
            write_wav(root / person / f"{task}.wav", np.c_[samples, samples] if index else samples)
            write_wav(root / person / f"{task}_out.wav", silence(0))
            write(root / person / f"{task}.txt", f"我今天走了{number}公里。然后睡了{index}个小时\n")
    write(root / "t_901" / "neutral.txt.txt", "stray")
    (root / "t_902" / "neutral.wav").unlink()
    return root


def modma(root):
    folder = root / "854301_Audio_Lanzhou_2015" / "audio_lanzhou_2015"
    rows = [["subject id", "type", "age", "gender", "education（years）", "PHQ-9", None, None]]
    for number, person in enumerate([2010004, *range(2990001, 2990010)]):
        kind, score = ("MDD", 6 + number) if number % 2 else ("HC", 2)
        rows.append([person, kind, 30, "MF"[number % 3 % 2], 16, score, None, "legend"])
        for file in ("01", "19"):
            quiet = np.repeat(voice_of(4000 + 30 * number + int(file)), 3) * 0.012
            write_wav(folder / f"{person:08d}" / f"{file}.wav", quiet, 3 * RATE, "PCM_24")
    rows.append([None] * 7 + ["PHQ-9: a legend"])
    for file in ("24", "25"):
        write(folder / "02010004" / f"{file}.wav", np.random.default_rng(0).bytes(9000))
    write_workbook(folder / "subjects_information_audio_lanzhou_2015.xlsx", rows, [], [])
    return root


def mmpsy(root):
    students = [
        {
            "user_id": f"user_{person}",
            "phq-label": {"score": phq_of(person), "level": "Moderate"},
            "gad-label": {"score": 1, "level": "Normal"},
            "audios": {
                "wav_1.wav": "没有。",
                "wav_2.wav": f"老师：我种了{person}盆花。\n很好",
                "wav_10.wav": "",
            },
        }
        for person in range(9001, 9013)
    ]
    write(root / "data" / "np_data" / "np_data.json", "{}")
    write(root / "data" / "wav_select.json", json.dumps(students, ensure_ascii=False))
    return root


def pdch(root):
    folder = root / "depression_instances"
    names = ["001A", "001B", "034A", *(f"{number}A" for number in range(901, 911))]
    rows = [["序号", *range(1, 18), "总分"]]
    for number, name in enumerate(names):
        items = [number % 2 * 2] * 13 + [9 if name == "001B" else 0, 1, 1, 1]
        if name != "034A":
            rows.append([name.lstrip("0"), *items, sum(items) - 9 * (name == "001B")])
        for part in range(1 + (name == "001A")):
            lines = [
                *(
                    "00:00-00:02",
                    "医生：最近想不想哭，想不",
                    "想睡觉？,00:02-00:03",
                    "医生：说说看",
                ),
                *("00:03-00:05,正面,乐观", f"患者：我种了{name}{part}盆花（展示照片）"),
                *("00:05-00:06", "医生好的"),
            ]
            stem = folder / "wav_data" / name / str(part)
            write(stem.with_name(f"{part}_correction_timestamp_emotion.txt"), "\n".join(lines))
            write(stem.with_suffix(".txt"), "最近想不想哭")
            sound = [voice_of(5000, 3), voice_of(5100 + 2 * number + part), silence(1)]
            write_wav(stem.with_suffix(".wav"), np.concatenate(sound))
    write_workbook(folder / "HAMD_annotation.xlsx", rows, [], [])
    return root


MINIATURES = {
    "daic-woz": daic_woz,
    "e-daic": e_daic,
    "avec2013": avec2013,
    "avec2014": avec2014,
    "cmdc": cmdc,
    "eatd": eatd,
    "modma": modma,
    "mmpsy": mmpsy,
    "pdch": pdch,
}
