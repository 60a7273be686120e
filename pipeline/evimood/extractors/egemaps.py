"""openSMILE's eGeMAPSv02 low-level descriptors, with nothing else computed.

`opensmile.Smile` gives the same values, but it also computes the functionals, parses its
configuration again for each signal, and fails if it is installed under a path that is not ASCII.
"""

import re
from contextlib import chdir
from ctypes import string_at
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from opensmile.core.lib import ExternalSinkCallback, OpenSMILE, smileapi

_CONFIGURATIONS = files("opensmile.core") / "config"
_PARTS = (
    "shared/standard_external_wave_input.conf.inc",
    "gemaps/v01b/GeMAPSv01b_core.lld.conf.inc",
    "egemaps/v02/eGeMAPSv02_core.lld.conf.inc",
)
_SOURCE, _SINK = "extsource", "sink"
_SINK_SECTION = f"""[{_SINK}:cExternalSink]
reader.dmLevel = egemapsv02_lldsetE_smo;egemapsv02_lldsetF_smo
"""


class Egemaps:
    """For 16 kHz sound. One serves one thread."""

    def __init__(self) -> None:
        self._smile = OpenSMILE()
        with TemporaryDirectory() as folder, chdir(folder):
            Path("lld.conf").write_text(_configuration(), encoding="utf-8")
            self._smile.initialize("lld.conf", options={})
        count = self._smile.external_sink_get_num_elements(_SINK)
        self.names = [self._smile.external_sink_get_element_name(_SINK, n) for n in range(count)]

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(descriptors, frames), from 16-bit samples."""
        frames = bytearray()

        @ExternalSinkCallback
        def collect(values: int, count: int, _: None) -> bool:
            frames.extend(string_at(values, 4 * count))
            return True

        smile = self._smile
        try:
            # The wrapper's own callback builds an array for each frame, at 5% of the whole time.
            smileapi.smile_extsink_set_data_callback(smile._smileobj, _SINK.encode(), collect, None)
            smile.external_audio_source_write_data(_SOURCE, samples.tobytes())
            smile.external_audio_source_set_eoi(_SOURCE)
            smile.run()
        finally:
            smile.reset()
        return np.frombuffer(frames, np.float32).reshape(-1, len(self.names)).T


def _configuration() -> str:
    """Those sections of the installed configuration from which anything reaches the sink."""
    text = "\n".join(map(_read, _PARTS))
    text = re.sub(
        r"\\\{\\cm\[b(ufferMode\w*)Conf.*", lambda m: _read(f"shared/B{m[1]}.conf.inc"), text
    )
    sections = re.split(r"^(?=\[\w+:\w+\])", text, flags=re.MULTILINE)
    needed = [_SINK_SECTION]
    for section in reversed(sections):  # each reads only from those above it
        read = {level for part in needed for level in _levels(r"\w*reader\d?", part)}
        if read.intersection(_levels("writer", section)):
            needed.insert(0, section)
    instances = [re.sub(r"(?s)\[(\w+):(\w+)\].*", r"instance[\1].type = \2", s) for s in needed]
    manager = ["[componentInstances:cComponentManager]", "instance[dataMemory].type = cDataMemory"]
    return "\n".join([*manager, *instances, *needed])


def _levels(role: str, section: str) -> list[str]:
    lists = re.findall(rf"^{role}\.dmLevel *= *(\S+)", section, re.MULTILINE)
    return [level for listed in lists for level in listed.split(";")]


def _read(name: str) -> str:
    return (_CONFIGURATIONS / name).read_text(encoding="utf-8")
