"""Completes PyInstaller's folder and packs it behind the launcher: assemble.py FOLDER OUTPUT."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib import metadata
from pathlib import Path

from recall import __version__
from recall.embedding import download, models

PACKAGING = Path(__file__).parent
LARGEST_BYTES = 90_000_000
_LICENCE_WORDS = ("licen", "copying", "notice")
_MODEL_NOTICE = f"""{models.DEFAULT_MODEL}, in the int8 ONNX export Xenova/all-MiniLM-L6-v2.
Both are published on Hugging Face under the Apache License 2.0: see ../Apache-2.0.txt.
"""


def main(folder: Path, output: Path) -> None:
    contents = folder / "_internal"
    strip_python(contents)
    add_model(contents, kept=folder.parent / "model")
    add_licences(contents, folder / "licences")
    pack(folder, output)
    size = output.stat().st_size
    print(f"{output}: {size / 1e6:.1f} MB, Python {sys.version.split()[0]}")
    if size > LARGEST_BYTES:
        sys.exit(f"That is more than {LARGEST_BYTES / 1e6:.0f} MB.")


def python_library(contents: Path) -> Path:
    found = (path for name in ("libpython3.*", "Python*") for path in contents.glob(name))
    return next(filter(Path.is_file, found))  # not the folder Python.framework


def strip_python(contents: Path) -> None:
    """Not the wheels' libraries, which stripping can break, nor macOS's, which are signed."""
    if sys.platform == "linux":
        files = [python_library(contents), *contents.glob("python3*/lib-dynload/*.so")]
        subprocess.run(["strip", "--strip-unneeded", *files], check=True)


def add_model(contents: Path, kept: Path) -> None:
    if not kept.is_dir():
        download.fetch(models.DEFAULT_MODEL, str(kept))
    shutil.copytree(kept, contents / "recall/bundled/model")


def add_licences(contents: Path, licences: Path) -> None:
    def add(owner: str, name: str, text: bytes) -> None:
        path = licences / owner / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)

    add("recall", "LICENSE", (PACKAGING.parent / "LICENSE").read_bytes())
    add("model", "NOTICE", _MODEL_NOTICE.encode())
    add("python", "LICENSE", Path(sysconfig.get_path("stdlib"), "LICENSE.txt").read_bytes())

    shipped = {path.name.partition(".")[0] for path in contents.iterdir()}
    owners = metadata.packages_distributions()
    for owner in {"pyinstaller", *(name for top in shipped for name in owners.get(top, []))}:
        # METADATA names the licence and the authors, even where a wheel lacks the text.
        for file in metadata.files(owner) or []:
            is_licence = any(word in str(file).lower() for word in _LICENCE_WORDS)
            if (is_licence and ".py" not in file.suffix) or file.name == "METADATA":
                add(owner, "-".join(file.parts[1:]), file.read_binary())
    apache = next((licences / metadata.metadata("huggingface_hub")["Name"]).glob("*LICENSE"))
    shutil.copyfile(apache, licences / "Apache-2.0.txt")

    # The libraries that a Python from conda-forge brings, such as OpenSSL.
    for record in Path(sys.base_prefix).glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        libraries = (name for name in package["files"] if name.startswith("lib/lib"))
        if any((contents / Path(name).name).is_file() for name in libraries):
            add(package["name"], "NOTICE", f"Licence: {package['license']}\n".encode())
            for text in Path(package["extracted_package_dir"]).glob("info/licenses/**/*"):
                if text.is_file():
                    add(package["name"], text.name, text.read_bytes())


def pack(folder: Path, output: Path) -> None:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest.update(bytes(path.relative_to(folder)) + path.read_bytes())
    build = f"recall-{__version__}-{digest.hexdigest()[:12]}"
    library = python_library(folder / "_internal").relative_to(folder)

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        # A time in the past, since tar warns of one that a slow clock puts in the future.
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=1_000_000_000, deep=False)

    output.parent.mkdir(exist_ok=True)
    draft = output.with_suffix(".part")
    with draft.open("wb") as file:
        file.write(launcher(build, str(library)))
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
            archive.add(folder, build, filter=anonymous)
    draft.chmod(0o755)
    os.replace(draft, output)


def launcher(build: str, library: str) -> bytes:
    script = (PACKAGING / "launcher.sh").read_text()
    script = script.replace("@BUILD@", build).replace("@LIBRARY@", library)
    mark = "@OFFSET@"  # the number takes the same width, so that it does not change itself
    return script.replace(mark, str(len(script.encode()) + 1).ljust(len(mark))).encode()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
