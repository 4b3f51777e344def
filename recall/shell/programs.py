"""What common programs do to the files that they are given."""

import os
import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from recall.shell.inline_code import writes_unnamed


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How a command may have changed a file.
NAMES = "names it"
REWRITES = "rewrites files"
TIDIES = "fixes lint"  # the project's own linter changes only what is newly written
MERGES = "merges commits"
RUNS = "runs code that may write it"

SHELLS = ("sh", "bash", "zsh", "dash", "eval")
_WRAPPERS = _words(
    "sudo env time timeout nice nohup command exec xargs npx bunx uvx pnpx rtk proxy"
    " corepack if then else elif do while until ! { }"
)
_RUNNERS = {
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "bundle exec",
    "pnpm exec",
    "bun x",
    "rtk lint",
}
_VIEWERS = _words(
    "cat head tail less more bat nl wc grep egrep fgrep rg ag ls stat file diff cmp du tree echo"
    " printf jq cut uniq tr od xxd hexdump basename dirname realpath which gh recall"
    " cd pwd true sleep sed awk sort find tee"
)
_READERS = (_VIEWERS - _words("sed awk sort find tee")) | _words(
    "test [ [[ md5sum shasum sha256sum chmod touch mkdir for export source . open code pytest jest"
    " vitest mocha mypy pyright tsc pylint flake8 shellcheck luacheck py_compile unittest"
    " done fi esac case in : set unset exit return break continue wait read local declare trap"
    " shift false type alias popd pushd ulimit umask disown jobs kill pkill killall pgrep ps top"
    " lsof ss netstat ping dig nslookup host nc date cal seq expr bc uname whoami id hostname"
    " printenv df free uptime nproc sw_vers readlink mktemp rmdir chown strings base64 column"
    " paste comm join rev tac fold md5 sha1sum cksum fd zcat zgrep zipinfo man clear pbcopy"
    " pbpaste cloc tokei sqlite3 psql mysql redis-cli kubectl systemctl journalctl launchctl ssh"
    " brew apt apt-get pip pip3 venv json.tool http.server compileall coverage tox tsgo ty rustc"
    " gcc g++ cc clang javac actionlint yamllint hadolint knip"
)
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|php|lua|tsx|ts-node|vite-node|zx|perl|Rscript")
_CODE_FLAGS = {"node": "-[ep]+|--eval|--print", "php": "-r", "perl": "-[a-z0-9]*[eE]"}
_SCRIPT = re.compile(r"[^\s()]+\.(?:\w*sh|py|rb|pl|php|lua|[cm]?[jt]sx?)")
# Subcommands and tasks that by custom leave the sources alone.
_HARMLESS_TASK = re.compile(
    r"(?:.*[:_-])?(?:tests?|e2e|lint|vet|(?:type)?check|types|tsc|verify|validate|build|compile"
    r"|bench|coverage|ci|dev|start|serve|preview|help|version|env|doc|list|ls|show|view|info|status"
    r"|logs|ps|search|whoami|org|config|root|why|tree|outdated|audit|cache|tool|pack|publish|bundle|deploy)(?:[:_-].*)?"
)
_WRITING_TASK = re.compile(r"(?:\b|_)(?:(?:code|re)?gen(?:erate)?|update|write|fix|set)(?:\b|_)")
_INSTALLING = _words("install i add remove uninstall update upgrade sync lock")
_DOCUMENT = re.compile(r"\.(?:md|txt|log|pdf|png)$")  # given only these, a program works on them
_LOCK_FILE = re.compile(r"[.-]lock\b|\.sum$")
_AWK_WRITES = re.compile(r"""\bprintf?\b[^;}]*?(?:>>?|\|)\s*("[^"]*"(?=\s*(?:[;}]|$))|)|system\(""")
_SED_WRITES = re.compile(r"(?:^|[/;{}\d$|#,\s])[gpIi]*[wW] *([^\s;]+)$", re.MULTILINE)
_IN_PLACE_EDITORS = _words(
    "sed gsed perl ruby awk gawk yq sort clang-format autopep8 yapf autoflake"
)
_REPLACERS = _words("sd dos2unix unix2dos truncate")
_OTHER_CHECKOUTS = ("gh pr checkout", "hg revert", "hg update", "jj restore", "svn revert")
_IN_PLACE = re.compile(r"-[A-HJ-LN-Za-z0]*i.*|--in-?place.*|inplace")
_FIXING_FLAGS = {"--fix", "--write", "-w", "--apply", "--apply-unsafe", "-a", "-A", "--autocorrect"}
_CHECKING_FLAGS = {"--check", "--diff", "--dry-run", "--list-different", "--check-only"}
_GIT_REWRITERS = _words("checkout switch restore revert cherry-pick apply am")

_WEB = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .json .jsonc .css .scss"
# For each formatter: the files it handles, and whether it writes without a flag, marked by a star.
_FORMATTERS = {
    name.lstrip("*"): (extensions, name.startswith("*"))
    for extensions, names in {
        f"{_WEB} .html .md .mdx .yml .yaml": "prettier",
        f"{_WEB} .md": "*deno fmt, *oxfmt",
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

_REWRITING_REPORT = re.compile(
    rb"Fixed [1-9]\d* files?\.| files? reformatted| errors? \([1-9]\d* fixed|modified by this hook"
)


class Reach(NamedTuple):
    operands: list[str]  # it may change a file that these mention
    rewrites: bool = False  # and the files under a folder, or matched by a glob, among them
    spreads: bool = False  # and any file under the folder that it runs in
    rewrites_unnamed: bool = False  # given files by a pipe or a variable, it could be any
    effect: str = REWRITES


def only_reads(program: str) -> bool:
    """Whatever its arguments."""
    return program in _READERS and program not in ("source", ".", "kubectl", "gh")


def only_shows(program: str, arguments: list[str]) -> bool:
    """Whether it only passes on or trims text that exists already."""
    is_query = program == "git" and arguments[:1] in (["diff"], ["log"], ["show"], ["grep"])
    return is_query or not program or program in _VIEWERS


def reports_rewriting(output: bytes) -> bool:
    """Whether a formatter, however it was started, says that it changed files."""
    return any(word in output for word in (b"ixed", b"eformatted", b"this hook")) and bool(
        _REWRITING_REPORT.search(output)
    )


def reports_leaving(output: bytes, path: str) -> bool:
    """Whether Biome's is the only report, and says that it cannot have changed this file."""
    reports = _REWRITING_REPORT.findall(output)
    if not reports:
        return b"No fixes applied" in output
    is_prose = path.endswith((".md", ".mdx", ".txt"))
    return is_prose and all(report.startswith(b"Fixed") for report in reports)


def reports_nothing_to_merge(output: bytes) -> bool:
    has_merged = re.search(rb"Fast-forward|Merge made|Successfully rebased|CONFLICT", output)
    return not has_merged and bool(
        re.search(
            rb"Already up.to.date|branch \S+ is up to date\.|error: cannot (?:rebase|pull)", output
        )
    )


def invoked(words: list[str]) -> tuple[str, list[str]]:
    """The program that these words run, and its arguments."""
    at = 0
    while at < len(words):
        word = os.path.basename(words[at])
        pair = " ".join([word, *words[at + 1 : at + 2]])
        if pair in _RUNNERS or (word.startswith("python") and pair.endswith(" -m")):
            at += 2
        elif pair in ("command -v", "command -V"):
            return "which", words[at + 2 :]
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


def reach(program: str, arguments: list[str], inputs: list[str], path: str) -> Reach | None:
    """What a program may change, as far as a file of this kind goes; None if nothing."""
    while program == "git" and arguments[:1] == ["-c"]:
        arguments = arguments[2:]
    plain = [word for word in arguments if not word.startswith("-")]
    if " ".join([program, *plain[:2]]).startswith(_OTHER_CHECKOUTS):
        return Reach([], rewrites=True, spreads=True)
    if program in ("source", ".") and not re.search(
        r"activate|env|rc$|profile|nvm", "".join(plain)
    ):
        return _anything(arguments)
    if program == "kubectl" and plain[:1] == ["cp"]:
        return _fetching("docker", arguments, plain)
    if not re.fullmatch(r"[\w.@+${}-]+", program):  # no name, but a piece of broken quoting
        return None
    if program in _READERS or arguments[-1:] in (["--help"], ["--version"]):
        return None
    if program == "git":
        return _git(arguments, plain)
    if program in _REPLACERS:
        return Reach(plain, rewrites=True)
    if program in _IN_PLACE_EDITORS and any(map(_IN_PLACE.fullmatch, arguments)):
        return Reach(arguments, rewrites=True, rewrites_unnamed=True)
    if program == "node" and arguments[:1] == ["--run"]:
        return reach("npm", ["run", *arguments[1:]], inputs, path)
    if _INTERPRETERS.fullmatch(program) or program in SHELLS:
        return _script(program, arguments, inputs, path)
    if program in _IN_PLACE_EDITORS:
        return _filtering(program, arguments)
    if program in ("tar", "bsdtar", "gtar", "unzip", "7z", "7za", "unrar"):
        return _unpacking(program, arguments)
    if program in ("curl", "wget", "docker", "podman"):
        return _fetching(program, arguments, plain)
    if program in ("tee", "sponge", "dd", "zip", "gzip", "gunzip", "xz", "unxz", "bunzip2"):
        named = [word.removeprefix("of=") for word in plain[: 1 if program == "zip" else None]]
        return Reach([re.sub(r"\.(?:gz|xz|bz2)$", "", word) for word in named], rewrites=True)
    if program == "find":
        return _find(arguments, path)
    if program in ("rm", "mv"):
        return Reach(plain, rewrites=True) if program == "rm" else _copying(plain, plain[:-1])
    if program in ("cp", "rsync", "install", "ln", "scp"):
        return _copying(plain, [])
    if program in ("patch", "pre-commit", "lint-staged"):
        return Reach(arguments, rewrites=True, spreads=True)
    return _formatting(program, arguments, inputs, plain, path)


def _anything(arguments: list[str]) -> Reach:
    return Reach(arguments, rewrites=True, spreads=True, effect=RUNS)


def _values(arguments: list[str], flags: str) -> list[str]:
    """What is given to the flags that this pattern matches."""
    found = [value for flag, value in pairwise(arguments) if re.fullmatch(flags, flag)]
    return found + [m[1] for word in arguments if (m := re.fullmatch(f"(?:{flags})=(.+)", word))]


def shown_code(program: str, arguments: list[str], inputs: list[str]) -> list[str]:
    """The code that a shell or an interpreter is given as text, as opposed to a file."""
    if program == "eval":
        return [" ".join(arguments)]
    flags = "-[a-z]*c" if program in SHELLS else _CODE_FLAGS.get(program, "-[a-zA-Z]*[ce]|--eval")
    own = list(takewhile(lambda word: not _SCRIPT.fullmatch(word), arguments))
    reads_input = "-" in own or all(word.startswith("-") for word in arguments)
    return _values(own, flags) or (inputs if reads_input else [])


def _script(program: str, arguments: list[str], inputs: list[str], path: str) -> Reach | None:
    """Code that the command shows is judged by its text. Any other could write anything."""
    plain = [word for word in arguments if not word.startswith("-")]
    if {"--check", "--test", "-V", "-v", "-n"} & set(arguments[:1]) and len(plain) < 2:
        return None
    if code := shown_code(program, arguments, inputs):
        return _anything(arguments) if any(map(writes_unnamed, code)) else Reach(arguments)
    script = os.path.basename(plain[0]) if plain else ""
    is_test = re.search(r"(?:^|[._-])(?:tests?|spec|mocha|jest)(?:$|[._-])", script)
    if is_test or plain[1:2] in (["test"], ["help"]) or script == os.path.basename(path):
        return Reach(plain[1:])
    return _anything(plain[1:])


def _filtering(program: str, arguments: list[str]) -> Reach | None:
    """One that prints its result, unless its own program says otherwise."""
    if "-f" in arguments and program != "sort":
        return _anything([])
    if program.endswith("awk"):
        written = [match[1] for word in arguments for match in _AWK_WRITES.finditer(word)]
        return Reach(written) if all(written) else _anything([])
    if program.endswith("sed"):
        return Reach([name for word in arguments for name in _SED_WRITES.findall(word)])
    return Reach(_values(arguments, "-o|--output"))


def _unpacking(program: str, arguments: list[str]) -> Reach | None:
    letters = "".join(word for word in arguments if re.fullmatch(r"-[A-Za-z]+", word))
    if program.endswith("tar"):
        letters += arguments[0] if arguments and arguments[0].isalpha() else ""
        is_unpacking = "x" in letters or {"--extract", "--get"} & set(arguments)
        if not is_unpacking or "O" in letters or "--to-stdout" in arguments:
            return None
    elif set(letters) & set("lptvZ") if program == "unzip" else arguments[:1] in (["l"], ["t"]):
        return None
    folders = _values(arguments, "-C|-d|--directory")
    return Reach(folders, rewrites=True, spreads=not folders, rewrites_unnamed=True)


def _fetching(program: str, arguments: list[str], plain: list[str]) -> Reach | None:
    if program in ("docker", "podman"):
        if "cp" in plain[:2]:
            # What comes out of a container may be a folder's content.
            source, destination = ["", *plain][-2:]
            is_file = os.path.splitext(source)[1]
            return _copying(plain[-2:], []) if is_file else Reach([destination], rewrites=True)
        if plain[:2] in (["compose", "run"], ["compose", "exec"]):
            return None if any(map(_HARMLESS_TASK.fullmatch, plain)) else _anything([])
        mounts = [word.split(":")[0] for word in _values(arguments, "-v|--volume")]
        shared = [re.sub(r"^\$(?:_|\(pwd\)|\{?PWD\}?)", ".", mount) for mount in mounts]
        return Reach(shared, rewrites=True, effect=RUNS)
    letters = "".join(word for word in arguments if re.fullmatch(r"-[A-Za-z]+", word))
    is_curl = program == "curl"
    named = _values(arguments, "-[A-Za-z]*o|--output" if is_curl else "-[a-z]*O|--output-document")
    if is_curl:
        keeps_names = "O" in letters or any(word.startswith("--remote-name") for word in arguments)
    else:
        keeps_names = not named and not any(re.fullmatch(r"-[a-z]*O-", w) for w in arguments)
    if keeps_names:
        is_recursive = not is_curl and set(letters) & set("rmi")
        if is_recursive or "J" in letters or {"--recursive", "--mirror"} & set(arguments):
            return Reach([], rewrites=True, spreads=True)
        names = [os.path.basename(re.split(r"[?#]", word)[0]) for word in plain if "/" in word]
        named += ["*" if "$" in word else "" for word in plain[-1:]] + names
    folder = "".join(_values(arguments, "--output-dir|-P|--directory-prefix")[-1:])
    return Reach([os.path.join(folder, name) for name in named if name], rewrites=True)


def _formatting(
    program: str, arguments: list[str], inputs: list[str], plain: list[str], path: str
) -> Reach | None:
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
    changes_manifest = len(plain) > 1 and plain[0] in _INSTALLING | {"version"}
    if is_manifest and changes_manifest:
        return Reach([], rewrites=True, spreads=True)
    if program in _TASK_RUNNERS and (tasks := [*filter(_REWRITING_TASK.fullmatch, arguments)]):
        return Reach(
            [], rewrites=True, spreads=True, effect=TIDIES if "lint" in tasks[0] else REWRITES
        )
    return _task(program, arguments, inputs, path)


def _task(program: str, arguments: list[str], inputs: list[str], path: str) -> Reach | None:
    """A subcommand or a project's task, judged by its name."""
    scoping = _values(arguments, "--filter|-F|-C|--cwd|--dir|--prefix|--workspace")
    plain = [word for word in arguments if not word.startswith("-") and word not in scoping]
    if plain[:1] == ["run"] and "--" in arguments[:-1] and program not in _MANIFESTS:
        return reach(*invoked(arguments[arguments.index("--") + 1 :]), inputs, path)
    task, *rest = plain[plain[:1] in (["run"], ["exec"], ["dlx"]) :] or [""]
    if _SCRIPT.fullmatch(program):
        return _script("", [program, *arguments], [], path)
    if program in ("bun", "deno") and ("." in task or "-e" in arguments):
        return _script(program, [word for word in arguments if word != "run"], inputs, path)
    if program in _MANIFESTS or program == "go":
        if task in _INSTALLING or (program == "yarn" and not task):
            return _anything([]) if _LOCK_FILE.search(path) else None
        if task in _READERS:
            return None
    is_fixing = any(re.match("--(?:fix|write|update)|-[uU]$", word) for word in arguments)
    # As in `wrangler pages dev`. A task runner's second word is only an argument.
    verbs = [task, *([] if program in _TASK_RUNNERS else rest[:1])]
    verb = next(filter(_HARMLESS_TASK.fullmatch, verbs), None)
    is_harmless = bool(verb)
    if program == "make":
        is_harmless = all(_HARMLESS_TASK.fullmatch(w) for w in plain if not re.search(r"=|^\d", w))
    if verb != task and verb in path.split("/"):  # a folder, as in `codemod rename test`
        is_harmless = False
    if is_harmless and not (is_fixing or any(map(_WRITING_TASK.search, [task, *rest[:1]]))):
        return None
    if (
        program not in _TASK_RUNNERS
        and plain
        and not is_fixing
        and all(map(_DOCUMENT.search, plain))
    ):
        return Reach(plain, rewrites=True)
    return _anything(rest if plain[:1] == ["run"] else arguments)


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
        inner = reach(*invoked(arguments[arguments.index("-exec") + 1 :]), [], path)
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
