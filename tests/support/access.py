"""Someone else's private folder. Real permissions would not stop tests that run as root."""

import errno
import os
from pathlib import Path
from unittest.mock import patch


def refusing_access(folder):
    stat = os.stat

    def guarded(path, **options):
        if isinstance(path, str | Path) and folder in Path(path).parents:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return stat(path, **options)

    return patch("os.stat", guarded)
