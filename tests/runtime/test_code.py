import pytest

from evimood.runtime import code
from support.studies import write

SOURCES = {
    "top/entry.py": "def fit(x):\n    from evimood.top.helper import twice\n    return twice(x)\n",
    "top/helper.py": 'TASK, PAGE = "evimood.top.task:run", "page.html"\nfrom evimood.low import a',
    "top/task.py": "def run():\n    pass\n",
    "top/page.html": "<p>",
    "top/unused.py": "",
    "low/__init__.py": "a = 1",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    monkeypatch.setattr(code, "_memo_path", lambda: tmp_path / "memo.json")
    for name, text in SOURCES.items():
        write(tmp_path / name, text)
    yield tmp_path
    forget()


def forget():
    """As a new process would."""
    for function in vars(code).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


def current():
    forget()
    return code.code_digest("evimood.top.entry", ("top",), with_tasks=True)


@pytest.mark.parametrize(
    ("file", "text", "matters"),
    [
        ("top/task.py", '"""New."""\n# evimood.top.unused:x\ndef run( ):\n  """New."""\n', False),
        ("top/task.py", "def run():\n    return 1\n", True),
        ("top/helper.py", SOURCES["top/helper.py"] + "\nb = 2", True),
        ("top/page.html", "<div>", True),
        ("top/unused.py", "b = 2", False),
        ("low/__init__.py", "a = 2", False),
    ],
)
def test_only_code_that_runs_changes_the_digest(package, file, text, matters):
    before = current()
    write(package / file, text)
    assert (current() != before) == matters


def test_the_memo_spares_parsing_and_may_be_damaged(package, monkeypatch):
    before = current()
    write(package / "memo.json", '{"top')
    assert current() == before
    monkeypatch.delattr(code, "_without_docstrings")
    assert current() == before


def test_a_users_file_ignores_docstrings_too(tmp_path):
    texts = ("class A:\n    x = 1", 'class A:\n    """New."""\n    x = 1  # new', "class A: x = 2")
    plain, described, changed = (code.source_digest(write(tmp_path / "a.py", t)) for t in texts)
    assert plain == described != changed
