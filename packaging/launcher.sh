#!/bin/sh
# recall: this script, then a gzipped tar archive, which is unpacked on first use.
# Once it is, nothing here may start another process: each would slow every command.
build=@BUILD@

unpack() (
    PATH=$PATH:/usr/bin:/bin
    unset TAR_OPTIONS GZIP
    umask 077
    mkdir -p "$cache" && draft=$(mktemp -d "$cache/.recall-draft.XXXXXX") || exit
    trap 'rm -rf "$draft"' EXIT
    trap 'exit 130' HUP INT TERM
    tail -c +@OFFSET@ <"$0" | (cd "$draft" && tar -xzof -) || exit
    case $0 in
    /*) printf %s "$0" ;;
    *) printf %s "$PWD/$0" ;;
    esac >"$draft/$build/launcher" || exit
    if [ -d "$cache/$build" ] && ! is_unpacked; then
        mv "$cache/$build" "$draft/damaged"
    fi
    # This fails if another first run was faster, and that one's copy is as good.
    mv "$draft/$build" "$cache/" 2>/dev/null
    is_unpacked
)

is_unpacked() {
    [ -x "$cache/$build/recall" ] && [ -f "$cache/$build/@LIBRARY@" ]
}

cache=${RECALL_CACHE:-${HOME:-$(PATH=/usr/bin:/bin && eval "echo ~$(id -un)")}/.cache/recall}
if ! is_unpacked && ! unpack; then
    echo "recall: cannot unpack itself into $cache. If that folder is full or read-only, set" \
        "RECALL_CACHE to another. Otherwise this file is damaged: install it again." >&2
    exit 1
fi
RECALL_LAUNCHER=$0 exec "$cache/$build/recall" "$@"
