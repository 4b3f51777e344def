#!/bin/sh
# Installs, upgrades or removes recall. Nothing runs before the last line has been read.
set -eu

stamped_release='' # a release's copy of this script has its own address here

usage() {
    cat <<'END'
usage: install.sh [--uninstall [--delete-history]]

Installs recall from the release at RECALL_RELEASE_URL, or else from the checkout that holds this
script, into RECALL_INSTALL_DIR (default ~/.local/bin).

  --uninstall        remove the program, and its entries in your agents' settings
  --delete-history   also delete the history that recall has stored
END
}

say() { printf '%s\n' "$*"; }
warn() { printf 'install.sh: %s\n' "$*" >&2; }
fail() { warn "$@" && exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }

platform() {
    system=$(uname -s)-$(uname -m)
    # A shell under Rosetta reports Intel.
    if [ "$system" = Darwin-x86_64 ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then
        system=Darwin-arm64
    fi
    case $system in
    Linux-x86_64) say linux-x86_64 ;;
    Linux-aarch64 | Linux-arm64) say linux-aarch64 ;;
    Darwin-arm64) say macos-arm64 ;;
    *) fail "there is no single executable for $system. Run install.sh from a checkout." ;;
    esac
}

download() {
    if has curl; then
        curl --fail --silent --show-error --location --proto-redir =https --output "$2" "$1"
    elif has wget; then
        wget --quiet --tries 1 --output-document "$2" "$1"
    else
        fail "neither curl nor wget is installed. Install one of them."
    fi || fail "cannot download $1. Nothing was changed."
}

sha256() {
    if has sha256sum; then
        sha256sum
    elif has shasum; then
        shasum -a 256
    else
        fail "neither sha256sum nor shasum is installed, so the download cannot be verified."
    fi
}

stage_release() {
    # A checksum that came over plain HTTP would prove nothing.
    printf %s "$release/" | grep -Eq '^(https://|file://|http://(127\.0\.0\.1|localhost)[:0-9]*/)' ||
        fail "RECALL_RELEASE_URL must start with https://, which $release does not."
    file=recall-$(platform)
    say "Downloading $release/$file"
    download "$release/SHA256SUMS" "$stage/sums"
    expected=$(sed -n "s/^\([0-9a-f]\{64\}\) [ *]$file\$/\1/p" "$stage/sums")
    [ -n "$expected" ] || fail "the release's SHA256SUMS does not list $file. Nothing was changed."
    download "$release/$file" "$stage/recall"
    actual=$(sha256 <"$stage/recall")
    [ "${actual%% *}" = "$expected" ] ||
        fail "$file does not have the release's SHA-256. Nothing was changed; try again."
    chmod 755 "$stage/recall"
}

find_python() {
    # By name too, for where python3 is too old, or too new for ONNX Runtime's wheels.
    pythons='python3 python3.13 python3.14 python3.12 python3.11'
    # Those for Intel Macs and for macOS 13 end at Python 3.13.
    [ "$(uname -s)" != Darwin ] || pythons="python3.13 python3.12 python3.11 $pythons"
    for python in $pythons; do
        "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
            2>/dev/null && return
    done
    fail "installing from a checkout needs Python 3.11 to 3.14."
}

stage_checkout() {
    checkout=$(cd "$(dirname "$0")" && pwd)
    if [ ! -f "$0" ] || [ ! -f "$checkout/recall/cli/main.py" ]; then
        fail "there is nothing to install. Set RECALL_RELEASE_URL, or run this from a checkout."
    fi
    find_python
    say "Installing $checkout with $python"
    mkdir -p "$environments"
    unfinished=$(mktemp -d "$environments/venv.XXXXXX")
    "$python" -m venv "$unfinished" || fail "$python cannot make a virtual environment."
    # An older macOS has wheels only of earlier versions, and the newest would need compiling.
    "$unfinished/bin/python" -m pip install --quiet --disable-pip-version-check --prefer-binary \
        "$checkout" || fail "pip could not install the checkout. Nothing was changed."
    ln -s "$unfinished/bin/recall" "$stage/recall"
}

# Other programs are named recall too.
is_ours() {
    head -n 12 "$program" 2>/dev/null | grep -Eq '^build=recall-|^from recall\.cli\.main '
}

# The one just replaced stays for now: an MCP server may be running from it.
remove_environments_but() {
    for environment in "$environments"/venv.*; do
        case $environment/bin/recall in
        "$1" | "$2") ;;
        *) rm -rf "$environment" ;;
        esac
    done
}

install() {
    if [ -e "$program" ] && ! is_ours; then
        fail "$program is another program. Move it, or set RECALL_INSTALL_DIR to another folder."
    fi
    unfinished=''
    # Beside the destination, so that the last step is a rename.
    { mkdir -p "$folder" && stage=$(mktemp -d "$folder/.recall.XXXXXX"); } ||
        fail "cannot write in $folder. Set RECALL_INSTALL_DIR to another folder."
    trap 'rm -rf "$stage" ${unfinished:+"$unfinished"}' EXIT
    trap 'exit 130' HUP INT TERM
    if [ -n "$release" ]; then stage_release; else stage_checkout; fi
    version=$("$stage/recall" --version) || fail "the new recall does not run here. On Linux" \
        "it needs glibc 2.28 or later; on macOS, version 15 or a checkout. Nothing was changed."
    previous=$(readlink "$program") || true
    unfinished=''
    mv -f "$stage/recall" "$program"
    remove_environments_but "$previous" "$(readlink "$program")"
    say "Installed $version as $program"

    case :$PATH: in
    *:"$folder":* | *:"$folder"/:*)
        first=$(command -v recall)
        cmp -s "$first" "$program" || warn "$first comes first on your PATH and hides $program."
        ;;
    *) warn "$folder is not on your PATH. Add to your shell's profile: export PATH=\"$folder:\$PATH\"" ;;
    esac

    "$program" index || warn "the first index is incomplete. \`recall doctor\` says why."
    if [ -t 1 ] && (: </dev/tty) 2>/dev/null; then
        "$program" setup </dev/tty && return
    fi
    say "To give your agents this memory, run: recall setup"
}

uninstall() {
    if is_ours; then
        "$program" setup --remove --yes || warn "some agents' settings still name recall; see above."
        "$program" watch off >/dev/null || true
        rm -f "$program"
        say "Removed $program"
    else
        warn "recall is not installed as $program."
    fi
    cache=${RECALL_CACHE:-$HOME/.cache/recall}
    for note in "$cache"/recall-*/launcher; do
        [ ! -f "$note" ] || rm -rf "${note%/launcher}"
    done
    remove_environments_but '' ''
    rmdir "$cache" "$environments" 2>/dev/null || true

    data=${RECALL_HOME:-$HOME/.local/share/recall}
    if [ -z "$deletes_history" ]; then
        [ ! -d "$data" ] || say "Your history stays in $data. --delete-history deletes it."
    elif [ -z "${RECALL_HOME:-}" ]; then
        rm -rf "$data"
        say "Deleted $data"
    elif [ -f "$data/history.db" ]; then
        # By name: the user chose this folder, and it holds their settings and perhaps more.
        (cd "$data" && rm -rf history.db* search.db* recall.log* insights \
            synthesis.json synthesis.failed)
        say "Deleted the databases, the log and the insights in $data"
    fi
}

main() {
    action=install
    deletes_history=''
    for option; do
        case $option in
        --uninstall) action=uninstall ;;
        --delete-history) deletes_history=yes ;;
        -h | --help) usage && return ;;
        *) usage >&2 && fail "there is no option $option." ;;
        esac
    done
    [ -n "${HOME:-}" ] || fail "HOME is not set."
    folder=${RECALL_INSTALL_DIR:-$HOME/.local/bin}
    folder=${folder%/}
    program=$folder/recall
    environments=$HOME/.local/lib/recall
    release=${RECALL_RELEASE_URL:-$stamped_release}
    release=${release%/}
    case $action$deletes_history in
    install) install ;;
    installyes) fail "--delete-history goes with --uninstall." ;;
    *) uninstall ;;
    esac
}

# In braces, so that a copy cut off before its options is a syntax error.
{ main "$@" </dev/null; }
