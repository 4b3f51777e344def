"""Completion, in the real shells."""

import shlex
import shutil
import subprocess

import pytest

from recall.cli.commands import COMMANDS

# zsh completes only on a terminal. This one completes a line, notes each offer, and ends.
ZSHRC = r"""
autoload compinit && compinit -u
source script
compadd() {
  local -a found
  (( ${@[(I)-[OAD]]} )) || builtin compadd -O found "$@"
  print -rl -- $found >> offers
  builtin compadd "$@"
}
zle-line-init() { LBUFFER=$TYPED; unsetopt auto_list; zle complete-word; kill -KILL $$ }
zle -N zle-line-init
"""
ZSH = "zmodload zsh/zpty; zpty shell zsh -di; while zpty -r shell _line; do :; done; cat offers"


def bash(script, line):
    words = line.split(" ")
    setup = f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}"
    return ["bash", "-c", f'source {script}; {setup}; _recall; printf "%s\\n" "${{COMPREPLY[@]}}"']


def zsh(script, line):
    script.with_name(".zshrc").write_text(ZSHRC)
    script.with_name("offers").write_text("")
    return ["env", f"TYPED={line}", f"ZDOTDIR={script.parent}", "TERM=vt100", "zsh", "-fc", ZSH]


def fish(script, line):
    return ["fish", "--no-config", "-c", f"source {script}; complete -C {shlex.quote(line)}"]


@pytest.mark.parametrize("shell", [bash, zsh, fish])
def test_a_shell_offers_commands_options_and_choices(home, shell):
    if not shutil.which(shell.__name__):
        pytest.skip(f"needs {shell.__name__}")
    script = home.write("script", home.run("completion", shell.__name__).stdout)

    def offers(line):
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
