"""`pytest --quick`: about a minute of tests, with no downloads, servers, browser or ffmpeg.

Every test is quick unless SLOW lists it, so a new test joins by itself. If it needs more than this
tier allows, it fails here until it is listed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.offline import go_offline

# Under tests/: a folder, a file, or `file::part of a test's name`.
SLOW = (
    # These run whole studies or test sessions, or need pretrained weights.
    "pipeline",
    "corpora/test_features_elsewhere.py::test_a_model_of_imported_vectors",
    "estimators/test_top_layers.py::[mbert",
    "evaluation/test_fine_tuning.py",
    "evaluation/test_sequential.py::test_a_users_classifiers",
    "evaluation/test_severity.py::test_a_verdict_needs_twenty",
    "extractors/test_backbones.py::test_the_choice_sets",
    "extractors/test_covers.py",
    "extractors/test_face_revisions.py",
    "extractors/test_golden.py::[appearance]",
    "extractors/test_golden.py::[face]",
    "extractors/test_golden.py::[text]",
    "extractors/test_photos.py",
    "extractors/test_plugins.py",
    "extractors/test_standalone.py",
    "extractors/test_text.py",
    "extractors/test_tracking.py",
    "extractors/test_transcription.py",
    "extractors/test_visual.py",
    "formats/test_revisions.py::test_a_released_model",
    "formats/test_revisions.py::test_only_affected_entries",
    "reporting/test_exports.py::test_two_runs",
    "reporting/test_severity_page.py::test_each_corpus_has",
    "reporting/test_speakers.py",
    "study/test_refreshing.py::test_the_released_pipeline",
    "test_cuda.py",
    "test_cuda_encoders.py",
    "test_quick_tier.py",
    # These simulate hundreds of corpora.
    "evaluation/test_cross_validation.py::test_the_conformal_interval_holds",
    "evaluation/test_sequential_verdicts.py::test_noise_seldom",
    "evaluation/test_sequential_verdicts.py::test_the_test_of_signal_holds",
    "statistics/test_intervals.py::test_evimoods_interval_keeps",
    "statistics/test_significance.py::test_a_study",
    "reporting/test_shortcuts.py::test_noise_seldom",
    "measures/test_associations.py::test_in_simulation",
    # These need a server, a browser, TeX or real recordings.
    "runtime/test_pool.py::test_a_dask_scheduler",
    "reporting/test_data_page.py::test_the_pages_give",
    "reporting/test_pages.py",
    "reporting/test_latex.py",
    "corpora/test_layouts.py::test_the_real",
    "corpora/test_real_speech.py",
    "speakers/test_real_voices.py",
    "test_real_data.py",
)

_TESTS = Path(__file__).parents[1]
# Playwright runs node.
_FORBIDDEN_PROGRAMS = {"chromium", "dask", "ffmpeg", "ffprobe", "node", "prefect"}


class QuickTier:
    """A pytest plugin that selects the quick tests, and fails any that breaks the tier's rules."""

    def pytest_configure(self, config):
        if missing := [entry for entry in SLOW if not _path_of(entry).exists()]:
            raise pytest.UsageError(f"SLOW in {__file__} lists {missing}, which no longer exist.")
        scratch, environment = TemporaryDirectory(), pytest.MonkeyPatch()
        config.add_cleanup(scratch.cleanup)
        config.add_cleanup(environment.undo)
        folder = Path(scratch.name)
        # Child processes inherit these: no weights are at hand, and none can be fetched.
        environment.setenv("EVIMOOD_WEIGHTS", str(folder / "weights"))
        environment.setenv("HF_HUB_CACHE", str(folder / "hub"))
        environment.setenv("HF_HUB_OFFLINE", "1")
        environment.setenv("PIP_NO_INDEX", "1")
        environment.setenv("OMP_NUM_THREADS", "1")  # the test processes share the cores
        self._attempts = go_offline(folder, environment)
        sys.addaudithook(self._refuse_in_this_process)

    def pytest_ignore_collect(self, collection_path):
        """Importing a slow file would take time too."""
        is_listed = any(collection_path == _TESTS / entry for entry in SLOW)
        return True if is_listed else None

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]

    @pytest.fixture(autouse=True)
    def no_attempt_was_hidden(self):
        """The code under test may have caught the refusal."""
        yield
        if attempts := self._attempts.read_text():
            self._attempts.write_text("")
            pytest.fail(f"A quick test tried to use: {attempts}", pytrace=False)

    def pytest_terminal_summary(self, terminalreporter, exitstatus):
        if exitstatus == pytest.ExitCode.TESTS_FAILED:
            terminalreporter.line(
                "Quick tests have no pretrained weights, network, servers or browser. "
                "List any test that needs them in SLOW, in tests/support/quick.py."
            )

    def _refuse_in_this_process(self, event, arguments):
        """Loopback is refused too, since connecting to it means that a server was started."""
        if event == "socket.connect" and isinstance(arguments[1], tuple):
            target = arguments[1]
        elif event == "subprocess.Popen" and Path(str(arguments[0])).stem in _FORBIDDEN_PROGRAMS:
            target = arguments[0]
        else:
            return
        with self._attempts.open("a") as log:
            print(target, file=log)
        raise OSError(f"A quick test may not use {target}")


def _path_of(entry):
    return _TESTS / entry.partition("::")[0]


def _is_slow(item):
    return any(
        item.path.is_relative_to(_path_of(entry)) and entry.partition("::")[2] in item.name
        for entry in SLOW
    )
