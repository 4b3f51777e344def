"""What common programs do to the files that they are given."""

import os
import re
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How a command may have changed a file.
NAMES = "names it"
REWRITES = "rewrites files"
TIDIES = "fixes lint"  # the project's own linter changes only what is newly written
MERGES = "merges commits"

SHELLS = ("sh", "bash", "zsh", "dash", "eval")
_WRAPPERS = _words(
    "sudo env time timeout nice nohup command exec xargs npx bunx uvx pnpx rtk proxy"
    " if then else elif do while until ! { }"
)
_RUNNERS = {"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "bun x"}
_VIEWERS = _words(
    "cat head tail less more bat nl wc grep egrep fgrep rg ag ls stat file diff cmp du tree echo"
    " printf jq cut uniq tr od xxd hexdump basename dirname realpath which gh recall"
    " cd pwd true sleep sed awk sort find tee"
)
_READERS = (_VIEWERS - _words("sed awk sort find tee")) | _words(
    "test [ [[ md5sum shasum sha256sum chmod touch mkdir for export source . open code pytest jest"
    " vitest mocha mypy pyright tsc pylint flake8 shellcheck luacheck py_compile unittest"
)
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|php|lua|tsx|ts-node")
_IN_PLACE_EDITORS = _words("sed gsed perl awk yq sort clang-format autopep8 yapf autoflake")
_REPLACERS = _words("sd dos2unix unix2dos truncate")
_OTHER_CHECKOUTS = ("gh pr checkout", "hg revert", "hg update", "jj restore", "svn revert")
_IN_PLACE = re.compile(r"-[A-Za-z0]*i.*|--in-?place.*|inplace")
_FIXING_FLAGS = {"--fix", "--write", "-w", "--apply", "--apply-unsafe", "-a", "-A", "--autocorrect"}
_CHECKING_FLAGS = {"--check", "--diff", "--dry-run", "--list-different", "--check-only"}
_GIT_REWRITERS = _words("checkout switch restore revert cherry-pick apply am")

_WEB = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .json .jsonc .css .scss"
# For each formatter: the files it handles, and whether it writes without a flag, marked by a star.
_FORMATTERS = {
    name.lstrip("*"): (extensions, name.startswith("*"))
    for extensions, names in {
        f"{_WEB} .html .md .mdx .yml .yaml": "prettier",
        f"{_WEB} .md": "*deno fmt",
        _WEB: "eslint, oxlint, biome",
        ".py .pyi .ipynb": "*black, *isort, *ruff format, ruff, *pyupgrade",
        ".go": "gofmt, gofumpt, goimports, golangci-lint, *go fmt, *go fix",
        ".mod .sum": "*go mod, *go get",
        ".rs": "*rustfmt, *cargo fmt, *cargo fix, cargo clippy",
        ".rb": "rubocop",
        ".lua": "*stylua",
        ".sh .bash": "shfmt",
        ".tf": "*terraform fmt",
        ".ex .exs": "*mix format",
        ".dart": "*dart format",
        ".cs": "*dotnet format",
    }.items()
    for name in names.split(", ")
}
_TASK_RUNNERS = {"make", "just", "task", "mise", "npm", "pnpm", "yarn", "bun", "turbo", "nx"}
_REWRITING_TASK = re.compile(r"(?!.*check)(?:.*[:_-])?(?:fmt|format|fix|prettier)(?:[:_-].*)?")
_MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json"),
    **dict.fromkeys(("uv", "poetry", "pdm"), "pyproject.toml"),
    "cargo": "Cargo.toml",
}

# A command without any of these changes no file that it does not name.
MAY_REWRITE = re.compile(
    r"git (?!status|diff|log|add|commit|push|show|branch|fetch)"
    r"|fmt|format|fix|prettier|lint|biome|black|isort|ruff|imports|gofumpt|rubocop|stylua"
    r"|pre-commit|patch|sed |perl |rm |mv |cp |rsync|find |go (?:mod|get)|add |remove |install "
    r"|autopep8|yapf|autoflake|pyupgrade|sd |2unix|2dos|truncate|checkout|hg |jj |svn |>> ?.?\$"
)

_REWRITING_REPORT = re.compile(
    rb"Fixed [1-9]\d* files?\.| files? reformatted| errors? \([1-9]\d* fixed|modified by this hook"
)


class Reach(NamedTuple):
    operands: list[str]  # it may change a file that these mention
    rewrites: bool = False  # and the files under a folder, or matched by a glob, among them
    spreads: bool = False  # and any file under the folder that it runs in
    rewrites_unnamed: bool = False  # given files by a pipe or a variable, it could be any
    effect: str = REWRITES


def only_shows(program: str, arguments: list[str]) -> bool:
    """Whether it only passes on or trims text that exists already."""
    is_query = program == "git" and arguments[:1] in (["diff"], ["log"], ["show"], ["grep"])
    return is_query or not program or program in _VIEWERS


def reports_rewriting(output: bytes) -> bool:
    """Whether a formatter, however it was started, says that it changed files."""
    return any(word in output for word in (b"ixed", b"eformatted", b"this hook")) and bool(
        _REWRITING_REPORT.search(output)
    )


def reports_nothing_to_merge(output: bytes) -> bool:
    has_merged = re.search(rb"Fast-forward|Merge made|Successfully rebased|CONFLICT", output)
    return not has_merged and bool(
        re.search(rb"Already up.to.date|branch \S+ is up to date\.", output)
    )


def invoked(words: list[str]) -> tuple[str, list[str]]:
    """The program that these words run, and its arguments."""
    at = 0
    while at < len(words):
        word = os.path.basename(words[at])
        pair = " ".join([word, *words[at + 1 : at + 2]])
        if pair in _RUNNERS or (word.startswith("python") and pair.endswith(" -m")):
            at += 2
        elif pair == "sudo -u":
            at += 3
        elif (
            (word in _TASK_RUNNERS and pair.partition(" ")[2] in _FORMATTERS)
            or word in _WRAPPERS
            or re.match(r"\w+=|-|\d+[smh]?$|\{\}", words[at])
        ):
            at += 1
        else:
            return word, words[at + 1 :]
    return "", []


def reach(program: str, arguments: list[str], path: str) -> Reach | None:
    """What a program may change, as far as a file of this kind goes; None if nothing."""
    while program == "git" and arguments[:1] == ["-c"]:
        arguments = arguments[2:]
    plain = [word for word in arguments if not word.startswith("-")]
    if " ".join([program, *plain[:2]]).startswith(_OTHER_CHECKOUTS):
        return Reach([], rewrites=True, spreads=True)
    if not program or program in _READERS:
        return None
    if program == "git":
        return _git(arguments, plain)
    if program in _REPLACERS:
        return Reach(plain, rewrites=True)
    if program in _IN_PLACE_EDITORS:
        if any(map(_IN_PLACE.fullmatch, arguments)):
            return Reach(arguments, rewrites=True, rewrites_unnamed=True)
        return Reach(arguments) if program == "perl" or "-o" in arguments else None
    if program == "find":
        return _find(arguments, path)
    if program in ("rm", "mv"):
        return Reach(plain, rewrites=True) if program == "rm" else _copying(plain, plain[:-1])
    if program in ("cp", "rsync", "install", "ln", "scp"):
        return _copying(plain, [])
    if program in ("patch", "pre-commit", "lint-staged"):
        return Reach(arguments, rewrites=True, spreads=True)
    if _INTERPRETERS.fullmatch(program):
        is_script = bool(arguments) and not arguments[0].startswith("-")
        return Reach(arguments[is_script:])
    return _formatting(program, arguments, plain, path)


def _formatting(program: str, arguments: list[str], plain: list[str], path: str) -> Reach | None:
    pair = " ".join([program, *plain[:1]])
    if pair in _FORMATTERS or program in _FORMATTERS:
        extensions, is_writing = _FORMATTERS.get(pair) or _FORMATTERS[program]
        is_writing = is_writing or not _FIXING_FLAGS.isdisjoint(arguments)
        if not is_writing or not _CHECKING_FLAGS.isdisjoint(arguments):
            return None
        if os.path.splitext(path)[1] not in extensions.split():
            return Reach(plain)
        files = [word for word in plain if re.search(r"[./*]", word) or word in path.split("/")]
        is_module = pair in ("go mod", "go get")
        return Reach(files, True, spreads=is_module or not files, rewrites_unnamed=True)
    is_manifest = _MANIFESTS.get(program) == os.path.basename(path)
    changes_manifest = len(plain) > 1 and plain[0] in ("add", "remove", "install", "uninstall")
    if is_manifest and changes_manifest:
        return Reach([], rewrites=True, spreads=True)
    if program in _TASK_RUNNERS and (tasks := [*filter(_REWRITING_TASK.fullmatch, arguments)]):
        return Reach(
            [], rewrites=True, spreads=True, effect=TIDIES if "lint" in tasks[0] else REWRITES
        )
    if plain[:1] in (["test"], ["vet"], ["build"], ["check"]) or plain[:2] == ["run", "test"]:
        return None
    return Reach(arguments[2:] if plain[:1] == ["run"] else arguments)


def _copying(plain: list[str], removed: list[str]) -> Reach:
    """Only the destination changes, or what gains a source's name in it."""
    *sources, destination = plain or [""]
    inside = [os.path.join(destination, os.path.basename(source)) for source in sources]
    itself = [destination] if os.path.splitext(destination)[1] or len(sources) == 1 else []
    is_folder = destination.endswith("/") or destination == "."
    return Reach([*removed, *inside, *([] if is_folder else itself)], rewrites=True)


def _find(arguments: list[str], path: str) -> Reach | None:
    names = [arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word == "-name"]
    if "-exec" in arguments:
        inner = reach(*invoked(arguments[arguments.index("-exec") + 1 :]), path)
        if not (inner and inner.rewrites):
            return None
    elif "-delete" not in arguments:
        return None
    return Reach(names or arguments[:1], rewrites=True)


def _git(arguments: list[str], plain: list[str]) -> Reach | None:
    verb, *operands = plain or [""]
    flags = set(arguments)
    if verb in ("rm", "mv"):
        return None if "--cached" in flags else Reach(operands, rewrites=True)
    if verb in ("pull", "merge", "rebase"):
        return Reach([], rewrites=True, spreads=True, effect=MERGES)
    if verb == "apply" and "--cached" in flags:
        return None
    if verb == "restore" and "--staged" in flags and "--worktree" not in flags:
        return None
    if verb in ("checkout", "switch") and flags & {"-b", "-B", "-c"} and len(operands) == 1:
        return None
    if verb in ("checkout", "restore") and (verb == "restore" or "--" in flags):
        return Reach(operands, rewrites=True, rewrites_unnamed=True)
    if (
        (verb in _GIT_REWRITERS and "--check" not in flags)
        or (verb == "reset" and flags & {"--hard", "--merge", "--keep"})
        or (verb == "stash" and operands[:1] not in (["list"], ["show"], ["drop"]))
        or (verb == "clean" and not flags & {"-n", "--dry-run"})
    ):
        return Reach(operands, rewrites=True, spreads=True)
    return None
