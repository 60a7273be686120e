"""From decoded frames to the RGB pictures that a player would show."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc, VideoReformatter

TimedFrame = tuple[float, av.VideoFrame]

_HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}  # PQ and HLG
# The perceptual intent makes room for the brightest highlight, which leaves faces too dark.
_TO_BT709 = "out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"


class PictureConverter:
    """Makes frames upright, unmirrored and of standard dynamic range."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._reformatter = VideoReformatter()
        self._tone_mappers: dict[tuple, Graph] = {}  # each takes seconds to set up

    def convert(self, frame: av.VideoFrame, width: int) -> np.ndarray:
        """(height, width, 3), where `width` is the width before any rotation."""
        rgb = self._tone_mapped(frame) if _is_hdr(frame) else frame
        picture = self._reformatter.reformat(rgb, width, frame.height, "rgb24").to_ndarray()
        # FFmpeg reads a mirroring matrix as a vertical flip, then the rotation that it reports.
        unmirrored = picture[::-1] if _is_mirrored(frame) else picture
        return np.ascontiguousarray(np.rot90(unmirrored, round(frame.rotation / 90)))

    def _tone_mapped(self, frame: av.VideoFrame) -> av.VideoFrame:
        layout = _layout(frame)
        if layout not in self._tone_mappers:
            filters = {"scale": _TO_BT709, "format": "rgb24"}
            self._tone_mappers = {layout: _graph(frame, filters, self._threads)}
        self._tone_mappers[layout].vpush(frame)
        return self._tone_mappers[layout].vpull()


def needs_correction(frame: av.VideoFrame) -> bool:
    """Whether showing it takes more than scaling and rotation."""
    return frame.interlaced_frame or _is_hdr(frame) or _is_mirrored(frame)


def deinterlaced(frames: Iterable[TimedFrame], threads: int) -> Iterator[TimedFrame]:
    """One frame for each that is given. Those not flagged as interlaced keep their pixels."""
    remaining = iter(frames)
    for time, frame in remaining:
        if frame.interlaced_frame:
            rest = chain([(time, frame)], remaining)
            for _, alike in groupby(rest, key=lambda timed: _layout(timed[1])):
                yield from _through_yadif(alike, threads)
        else:
            yield time, frame


def _through_yadif(frames: Iterator[TimedFrame], threads: int) -> Iterator[TimedFrame]:
    first = next(frames)
    graph = _graph(first[1], {"yadif": "mode=send_frame:deint=interlaced"}, threads)
    times: deque[float] = deque()  # the filter holds a frame back, and changes the time base
    for time, frame in chain([first], frames):
        times.append(time)
        graph.vpush(frame)
        yield from ((times.popleft(), ready) for ready in _drained(graph))
    graph.vpush(None)
    yield from zip(times, _drained(graph), strict=False)


def _drained(graph: Graph) -> Iterator[av.VideoFrame]:
    try:
        while True:
            yield graph.vpull()
    except av.BlockingIOError, av.EOFError:
        return


def _graph(frame: av.VideoFrame, filters: dict[str, str], threads: int) -> Graph:
    """A chain of FFmpeg's filters, for frames with the layout of this one."""
    graph = Graph()
    graph.threads = threads
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(frame.time_base or Fraction(1, 1000)),
        colorspace=str(int(frame.colorspace)),
        range=str(int(frame.color_range)),
    )
    steps = [graph.add(name, options) for name, options in filters.items()]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph


def _layout(frame: av.VideoFrame) -> tuple:
    return frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range


def _is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_TRANSFERS


def _is_mirrored(frame: av.VideoFrame) -> bool:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a * d < b * c
