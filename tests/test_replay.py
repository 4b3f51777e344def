"""Edits, diffs, patches and shell commands, without a store."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.recovery import diffs, lines, patching
from recall.shell import effects, programs

LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "\tc\r\n", "-- d\n", "@@ e\n", "\\f\x0c\n"]))
TEXTS = st.builds(lambda some, last: "".join(some) + last, LINES, st.sampled_from(["", "z"]))


@given(TEXTS, TEXTS)
def test_a_printed_diff_turns_the_old_text_into_the_new(old, new):
    diff = "".join(diffs.unified(old, new))
    assert patching.apply_diff(old, diff, is_partial=False) == (new, False)


@given(LINES, LINES, st.integers(0, 3))
def test_another_programs_diff_applies(old, new, context):
    diff = "".join(difflib.unified_diff(old, new, "a", "b", n=context))
    assert patching.apply_diff("".join(old), diff, is_partial=False) == ("".join(new), False)


@given(LINES, st.integers(1, 5), st.integers(1, 5))
def test_a_partial_read_of_the_same_text_changes_nothing(some, first, count):
    text = "".join(some)
    assert lines.overlay(text, "".join(some[first - 1 :][:count]), first) == (text, True)


@given(st.text("ab'\"\\ <>|&;$()`#\n*./", max_size=40))
def test_any_command_can_be_judged(command):
    assert effects.effect(f"echo > /p/a.py\n{command}", "/p/a.py", "/p") == programs.NAMES
    assert effects.effect(f"rm {command}", "/q/z.py", "/p") in (None, programs.REWRITES)


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ("@@ def b():\n-    x\n+    y\n", ("def a():\n    x\ndef b():\n    y\n", False)),
        ("@@\n-    x\n+    y\n*** End of File\n", ("def a():\n    x\ndef b():\n    y\n", False)),
        ("@@\n-    x\n+    1\n@@\n-    x\n+    2\n", ("def a():\n    1\ndef b():\n    2\n", False)),
        ("@@\n+end\n", ("def a():\n    x\ndef b():\n    x\nend\n", False)),
        ("@@\n-x\n+y\n", ("def a():\ny\ndef b():\n    x\n", True)),
        ("@@\n-absent\n+y\n", None),
    ],
)
def test_the_patch_language(patch, expected):
    assert patching.apply_patch("def a():\n    x\ndef b():\n    x", patch) == expected


def test_edits_made_together_do_not_see_each_other():
    assert patching.replace_together("a b", [("a", "b"), ("b", "c")]) == ("b c", False)


@pytest.mark.parametrize(
    "command",
    [
        "sed -i '' 's/a/b/' src/app.py",
        "cd src && echo x >>app.py",
        "cat <<'EOF' > /p/src/app.py\nx\nEOF",
        "python3 - <<EOF\nopen('src/app.py', 'w')\nEOF",
        "bash -c 'rm -rf src'",
        "rm src/*.py",
        "cp /tmp/app.py src/",
        "mv src old",
        "printf x | tee src/app.py",
        "for f in src/app.py; do perl -pi -e s/a/b/ $f; done",
        "grep -rl old . | xargs sed -i s/old/new/",
        "find . -name '*.py' -exec sed -i s/a/b/ {} +",
        "git stash",
        "cd ~/p && git pull",
        "git -C /p reset --hard",
        "git checkout -- .",
        "git apply fix.patch",
        "patch -p1 < fix.patch",
        "uv run ruff check --fix",
        "python -m black src",
        "npm run format",
        "pnpm black .",
        "./unknown-tool src/app.py",
        "sed -i s/a/b/ src/{app,other}.py",
        "sed -i s/a/b/ src/[a-z]*.py",
        "perl -pi -e s/a/b/ $(git ls-files)",
        "sudo -u dev sed -i s/a/b/ src/*.py",
        "for f in src/*.py; do echo x >> $f; done",
        "autopep8 --in-place -r .",
        "dos2unix src/*.py",
        "gh pr checkout 3",
        "tar xzf /tmp/release.tgz",
        "curl -sL https://a.test/r.tgz | tar -xz -C src",
        "cd /tmp && tar --extract -f r.tar --directory=/p",
        "unzip -o /tmp/release.zip",
        "7z x release.7z",
        "gunzip -f src/app.py.gz",
        "cd src && curl -fsSLO 'https://a.test/raw/app.py?ref=main'",
        "curl -o src/app.py https://a.test/x",
        "wget -P src https://a.test/app.py",
        "wget -r https://a.test/",
        "docker cp web:/srv/. .",
        "docker compose cp web:/srv/app.py src/",
        "kubectl cp web:/srv/src src",
        'docker run -v "$(pwd)":/work tool',
        """awk '{print > "src/app.py"}' in.txt""",
        """awk '{print > ("src/" $1 ".py")}' in.txt""",
        "sed -n 's/a/b/w src/app.py' in.txt",
        "sed -n '1,5w src/app.py' in.txt",
        "ast-grep -p a -r b -U",
        "npx jscodeshift -t rename.js .",
        "comby a b .py -in-place",
        "python3 - <<EOF\nfor p in glob('**/*.py'):\n    open(p, 'w').write('')\nEOF",
        "python3 <<EOF\np = 'a'\nfor p in Path().rglob('*'): p.write_text('')\nEOF",
        "cat <<EOF | python3\nimport shutil\nEOF",
        """python3 -c "open(f'src/{name}.py', 'w')" """,
        """node -e "for (const f of all) fs.writeFileSync(f, '')" """,
        "python scripts/rename.py",
        "python -m tools.rename",
        "python rename.py -c rules.toml",
        "node -r dotenv/config rename.js",
        'tar xf r.tar -C "$ROOT"',
        "node tools/rename.mjs",
        "bun tools/rename.ts",
        "go run ./cmd/rename",
        "go generate ./...",
        "./build.sh",
        "bash -e /tmp/rename.sh",
        "curl -s https://a.test/setup | sh",
        "source tools/rename.sh",
        "npm run codegen",
        "npm run lint -- --fix",
        "make proto",
        "make test proto",
        "2to3 -w src",
        "echo $(./rename)",
        "git -c advice.detachedHead=false checkout v1",
    ],
)
def test_commands_that_may_change_the_file(command):
    assert effects.effect(command, "/p/src/app.py", "/p")


@pytest.mark.parametrize(
    "command",
    [
        "cat src/app.py | head -5 > /tmp/start 2>&1",
        "sed -n 1,5p src/app.py",
        "sed -i '' 's/a/b/' src/myapp.py",
        "python src/app.py",
        "uv run pytest src/app.py",
        "git add src/app.py && git commit -F - <<EOF\nrm src/app.py\nEOF",
        "git checkout -b topic",
        "git checkout -- README.md",
        "cd /other && git stash",
        "cd ~/other && git pull",
        "git stash && pytest; git stash pop",
        "cp src/app.py /tmp/",
        "rm -rf build /other/src/app.py",
        "black --check .",
        "gofmt -w .",
        "gh pr view 3",
        "for f in src/*.py; do wc -l $f >> /tmp/sizes; done",
        "sed -i s/a/b/ src/{one,other}.py",
        "pytest | tee log.txt",
        "tar czf /tmp/src.tgz src",
        "tar -tf r.tar; tar -xOf r.tar src/app.py; unzip -l r.zip",
        "tar xf r.tar -C /tmp/out; unzip r.zip -d vendor",
        "curl -s https://a.test/src/app.py; wget -qO- https://a.test/app.py",
        "curl -O https://a.test/other.py",
        "docker cp src/app.py web:/srv/; docker ps; docker build .",
        "awk '$1 > 3 {print $2}' src/app.py",
        "sed -n '/new window/p' src/app.py",
        "python3 -c 'import json, sys; json.dump(json.load(sys.stdin), sys.stdout)'",
        "python3 <<EOF\np = 'src/b.py'\nopen(p, 'w').write('call it: clipboard.writeText(x)')\nEOF",
        "cd /other && ./rename.sh",
        "./rename.sh --help",
        "source .venv/bin/activate && npm install && npm run test:unit && go build ./...",
        "git log $(git merge-base a b)..HEAD; n=$((n + 1)); d=$(pwd)/x",
        'git commit -m "$(cat <<\'EOF\'\nSay "a; rename it" once\nEOF\n)"',
    ],
)
def test_commands_that_leave_it_alone(command):
    assert effects.effect(command, "/p/src/app.py", "/p") is None
