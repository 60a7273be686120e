"""Installs the built wheel outside the checkout, and runs part of the demo with it.

The other packages are borrowed from this environment, which saves installing several gigabytes.
"""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).parents[1]
SMALL_STUDY = """
corpora:
  posts-zh: {format: table, path: demo/posts-zh.csv}
  interviews-en: {format: table, path: demo/interviews-en.csv, scale: phq8, kinds: [text]}
severity: {corpora: [interviews-en], folds: 2, inner_folds: 2, training: {updates: 5}}
sequential: {orders: {main: [posts-zh, interviews-en]}, trials: 1}
"""


def main(scratch: Path) -> None:
    home = scratch / "environment"
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python, study = Path(paths["scripts"]) / "python", scratch / "study"
    # A folder named in a .pth file is searched, but not its own .pth files: the checkout is unseen.
    (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = os.environ | {"PATH": paths["scripts"] + os.pathsep + os.environ["PATH"]}

    def run(*command: object, cwd: Path = scratch) -> None:
        subprocess.run(list(map(str, command)), cwd=cwd, env=environment, check=True)

    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", CHECKOUT)
    run(
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--ignore-installed",
        *scratch.glob("*.whl"),
    )
    run(python, "-c", f"import evimood; assert evimood.__file__.startswith({paths['purelib']!r})")
    run(Path(paths["scripts"]) / "evimood", "init", study, "--demo")
    (study / "params.yaml").write_text(SMALL_STUDY)
    run(python, "-m", "dvc", "repro", cwd=study)
    assert len(list((study / "reports").glob("*.html"))) == 4


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder).resolve())
