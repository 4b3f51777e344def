"""install.sh, the release's files, and the other ways to install."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.home import RECALL, REPOSITORY

from recall import __version__

FILES = ("recall-linux-x86_64", "recall-linux-aarch64", "recall-macos-arm64")
OWN_FILE = f"recall-{'macos' if sys.platform == 'darwin' else 'linux'}-{platform.machine()}"
SEARCH = ("--mode", "keyword", "how did we fix the import cycle")


def stand_in(edition):
    """Like the single executable, a script that starts recall; this one needs no build."""
    return f'#!/bin/sh\nbuild=recall-{edition}\nexec {RECALL} "$@"\n'.encode()


def run(*command, status=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        command, env=environment, input="", capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stderr
    return done


class Release(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cut_off = None

    def publish(self, content):
        for name in FILES:
            (self.folder / name).write_bytes(content if name == OWN_FILE else name.encode())
        self.stamp(f"v{__version__}")

    def stamp(self, tag, status=0):
        script = REPOSITORY / "packaging/release.py"
        addresses = ("--url", self.url, "--homepage", self.url)
        return run(sys.executable, script, self.folder, *addresses, "--tag", tag, status=status)

    def pipe(self, options="", **settings):
        return run("sh", "-c", f"curl -s {self.url}/install.sh | sh -s -- {options}", **settings)


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, target):
        content = source.read()
        target.write(content[:-5] if self.path == f"/{self.server.cut_off}" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def release(tmp_path, history):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    (tmp_path / "release").mkdir()
    with Release(tmp_path / "release") as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            server.publish(stand_in("first"))
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def history(home):
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)


@pytest.fixture
def program(home):
    return home.path / ".local/bin/recall"


def test_the_piped_installer_installs_indexes_and_upgrades(home, release, program):
    done = release.pipe()
    assert program.read_bytes() == stand_in("first")
    assert (home.data / "history.db").exists()
    assert "recall setup" in done.stdout
    assert f"{program.parent} is not on your PATH" in done.stderr

    release.publish(stand_in("second"))
    assert "PATH" not in release.pipe(PATH=f"{program.parent}:{os.environ['PATH']}").stderr
    assert program.read_bytes() == stand_in("second")
    assert os.listdir(program.parent) == ["recall"]


@pytest.mark.parametrize(
    "fault, complaint",
    [
        ("checksum", "does not have the release's SHA-256"),
        ("cut download", "cannot download"),
        ("missing", "cannot download"),
        ("unlisted", "does not list"),
        ("crash", "does not run here"),
        ("cut installer", "yntax error"),
    ],
)
def test_a_bad_download_leaves_the_old_version(home, release, program, fault, complaint):
    home.write(program, stand_in("old")).chmod(0o755)
    match fault:
        case "checksum":
            (release.folder / OWN_FILE).write_bytes(stand_in("altered"))
        case "cut download":
            release.cut_off = OWN_FILE
        case "missing":
            (release.folder / OWN_FILE).unlink()
        case "unlisted":
            (release.folder / "SHA256SUMS").write_text("<html>Not found</html>")
        case "crash":
            release.publish(b"#!/bin/sh\nexit 1\n")
        case "cut installer":
            release.cut_off = "install.sh"
    assert complaint in release.pipe(status=2 if fault == "cut installer" else 1).stderr
    assert program.read_bytes() == stand_in("old")
    assert os.listdir(program.parent) == ["recall"]


def test_another_program_named_recall_is_named_and_left_alone(home, release, program):
    other = home.write("other/recall", "#!/bin/sh\n")
    other.chmod(0o755)
    path = f"{other.parent}:{program.parent}:{os.environ['PATH']}"
    assert f"{other} comes first on your PATH" in release.pipe(PATH=path).stderr
    assert "another program" in release.pipe(RECALL_INSTALL_DIR=other.parent, status=1).stderr
    release.pipe("--uninstall", RECALL_INSTALL_DIR=other.parent)
    assert other.read_text() == "#!/bin/sh\n"


def test_the_installer_refuses_what_it_cannot_trust_or_find(release, program):
    plain = release.url.replace("http:", "ftp:")
    assert "must start with https://" in release.pipe(RECALL_RELEASE_URL=plain, status=1).stderr
    piped = run("sh", "-c", 'sh <"$0/install.sh"', REPOSITORY, status=1)
    assert "Set RECALL_RELEASE_URL" in piped.stderr
    assert "goes with --uninstall" in release.pipe("--delete-history", status=1).stderr
    assert not program.exists()


def test_uninstalling_keeps_history_unless_told(home, release, program):
    release.pipe()
    run(program, "setup", "codex", "--yes")
    assert "recall" in (home.path / ".codex/config.toml").read_text()
    release.pipe("--uninstall")
    assert not program.exists() and not (home.path / ".codex/config.toml").exists()
    assert (home.data / "history.db").exists()
    release.pipe("--uninstall --delete-history")
    assert not home.data.exists()
    assert len(list(home.path.rglob("*.jsonl"))) == 5


def test_deleting_history_spares_the_rest_of_a_chosen_folder(home, release):
    notes = home.write("mine/notes.txt", "keep")
    release.pipe(RECALL_HOME=notes.parent)
    assert (notes.parent / "history.db").exists()
    titles = home.write("mine/synthesis.json", "{}")
    release.pipe("--uninstall --delete-history", RECALL_HOME=notes.parent)
    assert not titles.exists()
    assert notes.exists() and not list(notes.parent.glob("*.db*"))


def test_the_formula_has_each_files_address_and_checksum(release):
    formula = release.folder / "recall.rb"
    for name in FILES:
        digest = hashlib.sha256((release.folder / name).read_bytes()).hexdigest()
        wanted = f'url "{release.url}/{name}", using: :nounzip sha256 "{digest}"'
        assert wanted in " ".join(formula.read_text().split())
    if shutil.which("ruby"):
        run("ruby", "-c", formula)
    assert f"this is version {__version__}" in release.stamp("v99", status=2).stderr


@pytest.mark.slow
def test_the_real_executable_installs_and_leaves_nothing_behind(home, release, program):
    release.publish((REPOSITORY / "dist/recall").read_bytes())
    release.pipe()
    assert "claude:" in run(program, *SEARCH).stdout
    release.pipe("--uninstall --delete-history")
    left = [*home.path.glob(".local/**/*"), *home.path.glob(".cache/**/*")]
    assert [path for path in left if "recall" in path.name] == []


@pytest.fixture
def clone(tmp_path):
    """The committed files, somewhere that can be deleted before recall runs."""
    run("git", "-c", "safe.directory=*", "clone", "--quiet", REPOSITORY, tmp_path / "clone")
    return tmp_path / "clone"


@pytest.mark.slow
def test_the_installer_installs_a_checkout(home, history, clone, program):
    run(clone / "install.sh")
    shutil.rmtree(clone)
    assert "claude:" in run(program, *SEARCH).stdout
    assert f"{program} mcp" in run(program, "setup", "--dry-run").stdout
    run(REPOSITORY / "install.sh", "--uninstall")
    assert not program.is_symlink() and not (home.path / ".local/lib/recall").exists()


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_package_searches_with_its_bundled_plugins(history, clone, tmp_path, origin):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"
    if origin == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{clone.as_uri()}"
    run(pip, "install", "--no-compile", package)
    shutil.rmtree(clone)
    recall = tmp_path / "venv/bin/recall"
    assert "claude:" in run(recall, *SEARCH).stdout
    assert "codex:" in run(recall, "sessions").stdout
    run(recall, "setup", "claude", "--yes")  # it copies the bundled skill and command


@pytest.mark.slow
def test_a_checkout_takes_an_older_wheel_where_the_newest_version_has_none(home):
    def wheel(name, *lines, script=""):
        path = home.write(f"index/{name}-1-py3-none-any.whl", "")
        files = {
            "METADATA": "\n".join(["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *lines]),
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            "RECORD": "",
        }
        with zipfile.ZipFile(path, "w") as archive:
            for file, text in files.items():
                archive.writestr(f"{name}-1.dist-info/{file}", text)
            if script:
                member = zipfile.ZipInfo(f"{name}-1.data/scripts/{name}")
                member.external_attr = 0o100755 << 16
                archive.writestr(member, script)
        return path

    wheel("native")
    home.write("index/native-2.tar.gz", "it cannot be built")
    own = wheel("recall", "Requires-Dist: native", script=f'#!/bin/sh\nexec {RECALL} "$@"\n')
    home.write("checkout/recall/cli/main.py", "")
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    home.write("checkout/pyproject.toml", backend)
    home.write(
        "checkout/backend.py",
        "import shutil\ndef build_wheel(folder, *_, **__):\n"
        f"    shutil.copy({str(own)!r}, folder)\n    return {own.name!r}",
    )
    installer = home.write("checkout/install.sh", (REPOSITORY / "install.sh").read_bytes())
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(own.parent)}
    subprocess.run(["sh", installer], env=os.environ | index, check=True)
