"""Choosing among a file's sound tracks."""

from collections.abc import Sequence

from evimood.errors import DamagedInputError


def chosen_track(are_playable: Sequence[bool], track: int | None) -> int | None:
    """The position of `track`, which counts from 1 and is needed if there is a choice."""
    if not are_playable:
        return None
    if track is None and sum(are_playable) > 1:
        raise DamagedInputError(
            f"it has {len(are_playable)} sound tracks, which may hold different people. Name the "
            "one to use with `track` (--track), counted from 1"
        )
    if track is None:  # a phone's spatial sound is a second track, which FFmpeg cannot decode
        return are_playable.index(max(are_playable))
    if not 1 <= track <= len(are_playable):
        raise DamagedInputError(
            f"it has {len(are_playable)} sound track(s), so there is no track {track}. "
            "Correct `track`"
        )
    return track - 1
