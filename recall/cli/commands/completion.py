"""Shell completion, written out from the commands' parsers so that a Tab never starts recall."""

import argparse
import re
from collections.abc import Callable, Iterator
from shlex import quote
from typing import NamedTuple

from recall.api.reading import Recall
from recall.cli import options
from recall.cli.commands import ALIASES, COMMANDS, load
from recall.cli.terminal import Terminal

_DEFAULT = "search"


class Argument(NamedTuple):
    flags: list[str]  # none for a positional one
    explanation: str
    takes_value: bool
    choices: str  # separated by spaces
    is_path: bool


class Syntax(NamedTuple):
    name: str
    summary: str
    options: list[Argument]
    choices: str  # for the word after the command
    takes_paths: bool


def grammar() -> list[Syntax]:
    found = []
    for name in (*COMMANDS, *ALIASES):
        parser = load(ALIASES.get(name, name))[1]
        actions = (action for action in parser._actions if action.help != argparse.SUPPRESS)
        arguments = list(map(_argument, actions))
        plain = [argument for argument in arguments if not argument.flags]
        found.append(
            Syntax(
                name,
                parser.description or "",
                [argument for argument in arguments if argument.flags],
                plain[0].choices if plain else "",
                any(argument.is_path for argument in plain),
            )
        )
    return found


def _argument(action: argparse.Action) -> Argument:
    return Argument(
        list(action.option_strings),
        (action.help or "").replace("%%", "%"),
        action.nargs != 0,
        " ".join(map(str, action.choices or ())),
        bool(re.search("PATH|FILE|DIR|FOLDER|PROJECT", str(action.metavar))),
    )


def _bash(commands: list[Syntax]) -> Iterator[str]:
    names = [command.name for command in commands]
    yield f"""\
_recall() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local word command= offers=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  [[ $current == = ]] && current=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {"|".join(names)}) command=$word; break ;; esac
  done
  [[ $command ]] || offers={quote(" ".join(names))}
  case ${{command:-{_DEFAULT}}}:$previous:$current in"""
    for command in commands:
        for option in command.options:
            if option.takes_value:
                patterns = "|".join(f"{command.name}:{flag}:*" for flag in option.flags)
                yield f"    {patterns}) offers={quote(option.choices)} ;;"
        flags = " ".join(flag for option in command.options for flag in option.flags)
        yield f"    {command.name}:*:-*) offers={quote(flags)} ;;"
        if command.choices:
            yield f"    {command.name}:{command.name}:*) offers={quote(command.choices)} ;;"
    yield """\
  esac
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}
complete -o default -F _recall recall"""


def _zsh(commands: list[Syntax]) -> Iterator[str]:
    summaries = " ".join(quote(f"{command.name}:{command.summary}") for command in commands)
    yield f"""\
#compdef recall
_recall() {{
  local -a summaries=({summaries})
  local at=${{words[(i)({"|".join(command.name for command in commands)})]}} name={_DEFAULT}
  if (( at < CURRENT )); then
    name=$words[at]
    shift $((at - 1)) words
    (( CURRENT -= at - 1 ))
  elif [[ $PREFIX != -* && $words[CURRENT-1] != -* ]]; then
    _describe command summaries
    return
  fi
  case $name in"""
    for command in commands:
        specifications = [_zsh_option(o, flag) for o in command.options for flag in o.flags]
        if command.choices:
            specifications.append(f"1: :({command.choices})")
        specifications.append("*: :_files" if command.takes_paths else "*: : ")
        yield f"    {command.name}) _arguments {' '.join(map(quote, specifications))} ;;"
    yield """\
  esac
}
if [[ $funcstack[1] == _recall ]]; then _recall "$@"; else compdef _recall recall; fi"""


def _zsh_option(option: Argument, flag: str) -> str:
    explanation = re.sub(r"[][:\\]", r"\\\g<0>", option.explanation)
    if not option.takes_value:
        return f"{flag}[{explanation}]"
    values = f"({option.choices})" if option.choices else "_files" if option.is_path else " "
    return f"{flag}{'=' if flag.startswith('--') else ''}[{explanation}]: :{values}"


def _fish(commands: list[Syntax]) -> Iterator[str]:
    yield f"""\
function __recall_is
    for word in (commandline -opc)
        if contains -- $word {" ".join(command.name for command in commands)}
            contains -- $word $argv
            return
        end
    end
    contains none $argv
end
complete -c recall -f"""
    for command in commands:
        yield f"complete -c recall -n '__recall_is none' -a {command.name} -d " + quote(
            command.summary
        )
        names = f"{command.name} none" if command.name == _DEFAULT else command.name
        start = f"complete -c recall -n '__recall_is {names}'"
        if command.choices:
            unchosen = f"not __fish_seen_subcommand_from {command.choices}"
            yield f"{start} -n {quote(unchosen)} -a {quote(command.choices)}"
        if command.takes_paths:
            yield f"{start} -F"
        for option in command.options:
            words = [
                f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in option.flags
            ]
            if option.takes_value:
                words.append("-rF" if option.is_path else f"-xa {quote(option.choices)}")
            yield f"{start} {' '.join(words)} -d {quote(option.explanation)}"


SCRIPTS: dict[str, Callable[[list[Syntax]], Iterator[str]]] = {
    "bash": _bash,
    "zsh": _zsh,
    "fish": _fish,
}


def completion_arguments(parser: options.Parser) -> None:
    parser.add_argument("shell", type=str.lower, choices=tuple(SCRIPTS))


def run_completion(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    print("\n".join(SCRIPTS[args.shell](grammar())))
