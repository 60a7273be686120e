"""Sound and video for tests, cut from the synthetic demo."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import soundfile

from evimood.media.audio import RATE, open_sound
from evimood.media.sources import Source
from evimood.study.creating import DEMO


def demo_video(number=1):
    return DEMO / "videos" / f"en{number:03d}.mp4"


@cache
def speech(number=1):
    """About four seconds at 16 kHz, exact in 16 bits."""
    with open_sound(Source(demo_video(number))) as sound:
        return np.round(sound[:] * 32768).clip(-32768, 32767) / np.float32(32768)


@cache
def pictures(number=1):
    with av.open(str(demo_video(number))) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def write_wav(path, samples, rate=RATE, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def write_video(
    path, frames, times=None, sound=None, sound_start=0.0, rotation=0, pixel_aspect=1, options=None
):
    """Lossless, so that twins differ only in what the test changes."""
    times = np.arange(len(frames)) / 10 if times is None else times
    with av.open(str(path), "w", options=options) as container:
        video = container.add_stream("libx264rgb", 10, {"crf": "0", "preset": "ultrafast"})
        video.height, video.width, _ = frames[0].shape
        video.pix_fmt = "rgb24"
        video.codec_context.time_base = Fraction(1, 1000)
        video.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation:
            video.set_display_rotation(rotation)
        audio = None if sound is None else container.add_stream("pcm_f32le", RATE, layout="mono")
        for time, picture in zip(times, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = round(time * 1000), Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        for start in range(0, len(sound) if audio else 0, 1600):
            block = av.AudioFrame.from_ndarray(sound[None, start : start + 1600], "flt", "mono")
            block.sample_rate, block.pts = RATE, round(sound_start * RATE) + start
            container.mux(audio.encode(block))
    return path


def placed(picture, x=0, y=0, scale=1.0, degrees=0, size=(640, 480)):
    """On a larger canvas. Positive degrees turn it anticlockwise."""
    motion = cv2.getRotationMatrix2D((96, 96), degrees, scale)
    motion[:, 2] += (size[0] / 2 - 96 + x, size[1] / 2 - 96 + y)
    return cv2.warpAffine(picture, motion, size, borderValue=picture[0, 0].tolist())
