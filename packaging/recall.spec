"""PyInstaller's recipe for the folder that assemble.py packs into one file."""

import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata

ROOT = Path(SPECPATH).parent

UNUSED_MODULES = [
    "_distutils_hack", "curses", "hf_xet", "huggingface_hub.cli", "huggingface_hub.inference",
    "numpy.f2py", "numpy.testing", "pkg_resources", "pydoc", "readline", "sentence_transformers",
    "setuptools", "sqlite3", "tkinter", "unittest",
]  # fmt: skip
# The first two are part of every Linux that the wheels run on. The last is for C programs.
UNUSED_LIBRARIES = ("libstdc++.so", "libgcc_s.so", "libonnxruntime.")
GRAMMARS = [name for name in packages_distributions() if name.startswith("tree_sitter_")]


def modules_in(package):
    """All of a package that imports its parts by name, which PyInstaller cannot follow."""
    folder = Path(__import__(package).__file__).parent
    paths = (path.relative_to(folder.parent).with_suffix("") for path in folder.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return [name for name in names if not name.startswith((*UNUSED_MODULES, f"{package}.__main__"))]


project = tomllib.loads((ROOT / "pyproject.toml").read_text())
bundled = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]

analysis = Analysis(
    [str(ROOT / "packaging/entry.py")],
    pathex=[str(ROOT)],
    hiddenimports=[
        *(name for package in ("recall", "huggingface_hub", "rich", "textual") for name in modules_in(package)),
        *GRAMMARS,
        "sqlite_vec",
    ],
    binaries=collect_dynamic_libs("sqlite_vec", search_patterns=["vec0.*"]),
    datas=[
        *((str(ROOT / source), target) for source, target in bundled.items()),
        *(file for package in ("recall", "textual", *GRAMMARS) for file in collect_data_files(package)),
        *copy_metadata("textual"),
    ],
    excludes=UNUSED_MODULES,
    noarchive=True,  # plain files import faster than members of an archive
)  # fmt: skip


def is_used(entry):
    return not Path(entry[0]).name.startswith(UNUSED_LIBRARIES)


# PyInstaller's importer and run-time hooks serve the archive, and cost each start 30 ms.
archive = PYZ(analysis.pure)
archive.dependencies = []
entry = [script for script in analysis.scripts if script[0] == "entry"]

COLLECT(
    EXE(archive, entry, exclude_binaries=True, name="recall"),
    list(filter(is_used, analysis.binaries)),
    list(filter(is_used, analysis.datas)),
    name="recall",
)
