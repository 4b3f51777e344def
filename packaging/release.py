"""Adds SHA256SUMS, the installer and the Homebrew formula to a folder of built executables."""

import argparse
import hashlib
import re
import runpy
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Homebrew's names for each file's system and processor.
PLATFORMS = {
    "macos": {"arm": "recall-macos-arm64"},
    "linux": {"arm": "recall-linux-aarch64", "intel": "recall-linux-x86_64"},
}

FORMULA = """\
class Recall < Formula
  desc "Search everything you worked out with AI coding agents"
  homepage "{homepage}"
  version "{version}"
  license "MIT"

{downloads}
  def install
    bin.install Dir["recall-*"].first => "recall"
    chmod 0755, bin/"recall"
    generate_completions_from_executable(bin/"recall", "completion")
  end

  def caveats
    "To give your agents this memory, run: recall setup"
  end

  test do
    assert_equal "recall #{{version}}", shell_output("#{{bin}}/recall --version").strip
  end
end
"""


def formula(sums: dict[str, str], url: str, homepage: str, version: str) -> str:
    lines = []
    for system, files in PLATFORMS.items():
        lines.append(f"  on_{system} do")
        if system == "macos":
            lines += ["    depends_on arch: :arm64", "    depends_on macos: :sequoia", ""]
        for processor, name in files.items():
            lines += [
                f"    on_{processor} do",
                f'      url "{url}/{name}", using: :nounzip',
                f'      sha256 "{sums[name]}"',
                "    end",
            ]
        lines += ["  end", ""]
    return FORMULA.format(homepage=homepage, version=version, downloads="\n".join(lines))


def address(typed: str) -> str:
    """One that means the same inside Ruby's quotes."""
    if not re.fullmatch(r"https?://[\w.:/%+~-]+", typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a plain http(s) address")
    return typed.rstrip("/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", type=address, required=True, help="where the folder is published")
    parser.add_argument("--homepage", type=address, required=True)
    parser.add_argument("--tag", required=True, help="v and the version")
    args = parser.parse_args()
    version = runpy.run_path(str(ROOT / "recall/version.py"))["__version__"]
    if args.tag != f"v{version}":
        parser.error(f"the tag is {args.tag}, but this is version {version}")

    sums = {}
    for name in (name for files in PLATFORMS.values() for name in files.values()):
        if not (args.folder / name).is_file():
            parser.error(f"{args.folder / name} is missing")
        sums[name] = hashlib.sha256((args.folder / name).read_bytes()).hexdigest()
    installer = (ROOT / "install.sh").read_text()
    written = {
        "SHA256SUMS": "".join(f"{digest}  {name}\n" for name, digest in sums.items()),
        "install.sh": installer.replace("_release=''", f"_release={shlex.quote(args.url)}", 1),
        "recall.rb": formula(sums, args.url, args.homepage, version),
    }
    for name, text in written.items():
        (args.folder / name).write_text(text)


if __name__ == "__main__":
    main()
