"""Sound and video for tests, cut from the synthetic demo."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import soundfile
from av.codec.context import Flags
from av.video.reformatter import ColorPrimaries, ColorTrc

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
        video.cctx.height, video.cctx.width, _ = frames[0].shape
        video.cctx.pix_fmt = "rgb24"
        video.cctx.time_base = Fraction(1, 1000)
        video.cctx.sample_aspect_ratio = Fraction(pixel_aspect)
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


def write_encoded(path, frames, codec="libx264", matrix=None, **codec_settings):
    """The frames keep their pixel format. `matrix` is a display matrix's a, b, c and d."""
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, 25, {"qp": "0"} if codec == "libx264" else {"b": "8M"})
        video.cctx.width, video.cctx.height = frames[0].width, frames[0].height
        video.cctx.pix_fmt = frames[0].format.name
        for name, value in codec_settings.items():
            setattr(video.cctx, name, value)
        if matrix:
            a, b, c, d = (entry << 16 for entry in matrix)
            video.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        for frame in frames:
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def as_yuv(frames):
    return [av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p") for rgb in frames]


def write_interlaced(path, frames):
    return write_encoded(path, as_yuv(frames), "mpeg2video", flags=Flags.interlaced_dct)


def write_hdr(path, colour, transfer):
    """Three frames of one BT.709 colour, by BT.2100's formulas with white at 203 nits."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    weights = np.array([0.2627, 0.6780, 0.0593])
    nits = 203 * (to_bt2020 @ (np.array(colour) / 255) ** 2.4)
    if transfer == ColorTrc.SMPTE2084:
        power = (nits / 10_000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    else:
        scene = nits / 1000 * (weights @ nits / 1000) ** (-0.2 / 1.2)
        bright = 0.17883 * np.log(np.maximum(12 * scene, 1) - 0.28467) + 0.55991
        signal = np.where(scene > 1 / 12, bright, np.sqrt(3 * scene))
    luma = weights @ signal
    blue, red = (signal[2] - luma) / 1.8814, (signal[0] - luma) / 1.4746
    frames = [av.VideoFrame(64, 64, "yuv420p10le") for _ in range(3)]
    for frame in frames:
        levels = 64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red
        for plane, level in zip(frame.planes, levels, strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(level), "<u2"))
    bt2020 = {"color_primaries": ColorPrimaries.BT2020, "colorspace": 9, "color_range": 1}
    return write_encoded(path, frames, color_trc=transfer, **bt2020)


def shot(person, frames, **placing):
    return [placed(pictures(person)[n % len(pictures(person))], **placing) for n in range(frames)]


def side_by_side(left, right):
    return [
        np.hstack([one[:, :320], other[:, 320:]]) for one, other in zip(left, right, strict=True)
    ]


def masked(picture, colour=(159, 197, 232)):
    return cv2.rectangle(picture.copy(), (58, 106), (134, 152), colour, -1)


def with_lenses(picture, colour=(20, 20, 25), size=(17, 13)):
    covered = picture.copy()
    for x in 77, 115:
        cv2.ellipse(covered, (x, 87), size, 0, 0, 360, colour, -1)
    return covered


def placed(picture, x=0, y=0, scale=1.0, degrees=0, size=(640, 480)):
    """On a larger canvas. Positive degrees turn it anticlockwise."""
    motion = cv2.getRotationMatrix2D((96, 96), degrees, scale)
    motion[:, 2] += (size[0] / 2 - 96 + x, size[1] / 2 - 96 + y)
    return cv2.warpAffine(picture, motion, size, borderValue=picture[0, 0].tolist())
