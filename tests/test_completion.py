"""Completion, in the real shells."""

import shlex
import shutil
import subprocess

import pytest

from recall.cli.commands import COMMANDS

# zsh completes only on a terminal. This one prints each offer where it would have listed it.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "autoload compinit; compinit -uD; source $1; setopt nobeep"
zpty -w shell 'compadd() { local -a m; (( ${@[(I)-[OAD]]} )) || builtin compadd -O m "$@"; \
  (( $#m )) && print -rl -- "" "OFFER "$^m >> offers; builtin compadd "$@"; }'
zpty -w shell 'finish() { zle complete-word; exit }; zle -N finish; bindkey "^I" finish'
zpty -w -n shell "$2"$'\t'
while zpty -r shell line; do :; done
[[ ! -f offers ]] || sed -n 's/^OFFER //p' offers
"""


def bash(script, line):
    words = line.split(" ")
    setup = f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}"
    return ["bash", "-c", f'source {script}; {setup}; _recall; printf "%s\\n" "${{COMPREPLY[@]}}"']


def zsh(script, line):
    return ["zsh", "-f", "-c", ZSH, "zsh", script, line]


def fish(script, line):
    return ["fish", "--no-config", "-c", f"source {script}; complete -C {shlex.quote(line)}"]


@pytest.mark.parametrize("shell", [bash, zsh, fish])
def test_a_shell_offers_commands_options_and_choices(home, shell):
    if not shutil.which(shell.__name__):
        pytest.skip(f"needs {shell.__name__}")
    script = home.write("script", home.run("completion", shell.__name__).stdout)

    def offers(line):
        (home.path / "offers").unlink(missing_ok=True)
        done = subprocess.run(shell(script, line), capture_output=True, text=True, timeout=60)
        assert done.stderr == ""
        return {offer.partition("\t")[0] for offer in done.stdout.splitlines() if offer}

    assert offers("recall ") >= set(COMMANDS)
    assert offers("recall sess") == {"session", "sessions"}
    assert offers("recall index --wa") == {"--wait"}
    assert offers("recall sessions --wai") == set()
    assert offers("recall watch o") == {"on", "off"}
    assert offers("recall --json sessions --format js") == {"json", "jsonl"}
    assert offers("recall cycle --mode key") == {"keyword"}
