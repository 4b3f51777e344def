"""Secrets are masked wherever they stand, and nothing else is."""

import json
import re

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from support.disk import query, texts, traces
from support.home import REPOSITORY
from support.other_versions import WITHOUT_GITHUB_RULE, other_recall
from support.secret_shapes import cases, mistakes

from recall.compression import zstd
from recall.privacy import secret_layouts
from recall.privacy.redaction import Redactor
from recall.privacy.secret_rules import RULES
from recall.privacy.secret_values import prints_secret
from recall.store.history_schema import REDACTION_VERSION

BODY = "u4Kd9Qw2Zr7Xb5Mn8Lc3Vt6Hy1Pj0SfGe2Wa"
TOKEN = "ghp" + "_" + BODY
KEY_LINE = (BODY + BODY[::-1])[:64]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PASSWORD = "pass" + "word"

BY_LINES = (secret_layouts.columns, secret_layouts.manifest_values, secret_layouts.after_prompt)

redact = Redactor().redact_value


def unmarked(sample):
    return sample.replace("«", "").replace("»", "")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_masks_exactly_its_sample(rule):
    expected = re.sub("(?s)«.*»", f"[REDACTED:{rule.name}]", rule.sample)
    assert redact(unmarked(rule.sample)) == expected
    assert redact(f"I ran this:\n{unmarked(rule.sample)}\nWhy?") == f"I ran this:\n{expected}\nWhy?"
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "rule", [r for r in RULES if r.finds not in BY_LINES], ids=lambda r: r.name
)
def test_each_sample_is_masked_inside_json_inside_json(rule):
    secret = re.search("(?s)«(.*)»", rule.sample)[1]
    longest = max(secret.split("\n"), key=len)
    assert longest not in redact(json.dumps(json.dumps("x\n" + unmarked(rule.sample))))


def test_a_change_of_rules_is_a_decision_about_stored_text():
    digest = xxhash.xxh32_hexdigest("".join(rule.pattern for rule in RULES).encode())
    assert (REDACTION_VERSION, digest) == (2, "66f282e1"), "raise the version if more is found"


@pytest.mark.parametrize(
    "text",
    [
        f"line\\n{TOKEN}\\nline",
        f"a%20{TOKEN}%20b",
        f"\x1b[31m{TOKEN}\x1b[0m",
        f"\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K{BODY}",
        f"\\u001b[1mghp_\\u001b[0m{BODY}",
        f"ghp\\u005f{BODY}",
        f"ghp_{BODY[:5]}\\\n{BODY[5:]}",
        f"ghp_{BODY[:18]}\n{BODY[18:]}\n",
        f"ghp_{BODY[:14]}… [truncated]",
        f"ghp_{BODY[:14]}",
        f"_{TOKEN}_",
        f"{BEGIN}\n{KEY_LINE}\n{KEY_LINE[:12]}",
        f"{BEGIN}\r\n{KEY_LINE}\r\n[output truncated]\r\n{KEY_LINE}\r\n{END}",
        f"     1→{BEGIN}\n     2→{KEY_LINE}\n     3→{BODY[:8]}\n     4→{END}",
        f"+{BEGIN}\n+{KEY_LINE}\n+{END}",
        f'"{BEGIN}\\n" +\n  "{KEY_LINE}\\n" +\n  "{END}"',
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{KEY_LINE}\n{END}",
        f'{{"url": "postgres:\\/\\/app:{BODY}@db\\/app"}}',
        f"redis://:{BODY}@cache:6379",
        f"postgres://app:{BODY[:9]}/{BODY[9:20]}/{BODY[20:]}@db/app",
        f"jdbc:oracle:thin:app/{BODY}@db:1521",
        f"STRIPE_SECRET_KEY_LIVE={BODY}",
        f"API_TOKEN_2='{BODY}'",
        f"ENV API_KEY {BODY}",
        f'{{"name": "API_KEY", "value": "{BODY}"}}',
        f"    client-key-data: {BODY}==",
        f"alter user app with {PASSWORD} '{BODY}'",
        f"https://api.test/v1?user=a&api_key={BODY}&page=2",
        f"Server=db;User Id=sa;Password={BODY};",
        f"export OPENAI_API_KEY='{BODY}'",
        f"  - STRIPE_KEY={BODY}",
        f"x-api-key: {BODY}",
        f"Authorization: token {BODY}",
        f'headers = {{"Authorization": "{BODY}"}}',
        f"//registry.test/:_authToken={BODY}",
        f'["login", "--token", "{BODY}"]',
        f'const clientSecret: string = "{BODY}";',
        f"machine api.test\n  login dev\n  {PASSWORD} {BODY}",
        f"https://{BODY}@git.test/a.git",
        f"DB_PASSWORD=*a({BODY})!",
        f"my {PASSWORD}: x9&{BODY} works",
        f"'{PASSWORD}' => '{BODY}',",
    ],
)
def test_no_piece_survives_an_escape_a_cut_or_an_unusual_place(text):
    masked = redact(text)
    assert "[REDACTED:" in masked
    assert not any(BODY[start : start + 6] in masked for start in range(len(BODY) - 5)), masked


@pytest.mark.parametrize(
    "text",
    [
        "commit 9f3c71e0b6d2485a9f3c71e0b6d2485a9f3c71e0",
        "id = 4980a44d-f237-49a0-9a45-4daa799371aa",
        f'"integrity": "sha512-{KEY_LINE}=="',
        f"{PASSWORD} = request.form['{PASSWORD}']",
        f"connect({PASSWORD}={PASSWORD}, token=token2)",
        f"{PASSWORD} = sha256(raw).hexdigest()",
        f"  {PASSWORD}: string\n  token: Uint8Array;\n",
        f"  {PASSWORD}: form.{PASSWORD}1,",
        f'{{"{PASSWORD}": "Enter your {PASSWORD}", "token": "identifier"}}',
        f'print("{PASSWORD}: " + value + "!")',
        'DB_PASSWORD=${DB_PASSWORD:?}\nAPI_KEY=your-key-here\nTOKEN="$(cat token)"\nSECRET=\n',
        'SECRET_KEY=os.environ["SECRET_KEY"]',
        "max_tokens=4096, PRIMARY_KEY=id, PWD=/home/dev, CACHE_KEY=v2-linux-x64-node20",
        "--- PASS: TestTransportNegotiatesHTTP2 (0.00s)",
        f"the --{PASSWORD} flag is deprecated; use --{PASSWORD}-stdin or --token $TOKEN",
        "Bearer authentication needs `Bearer ${token}`; see basic configuration",
        "postgres://user:${PGPASS}@db http://localhost:3000/@scope git@host.test:a/b.git",
        "task-1234567890abcdef1234567890 hf_hub_download npm_package_version ASIAPACIFICREGION",
        f'if line == "{BEGIN}" or line == "{END}":',
        f"private_key: Ed25519PrivateKey,\n{PASSWORD}: SecretStr\nAPI_TOKEN: apiToken\n",
        "authorization = base64.decodebytes(authorization)",
        f'words += ["--{PASSWORD}", given]  # --{PASSWORD} requires --user',
        "http://localhost:3000/users/jo@host.test http://host:port/pkg@2 http://a:PORT/@vite",
        "TOKEN_URL=https://id.test/v2/token PASSWORD_MIN_LENGTH=12 SORT_KEY_2=created_at",
        "- name: DB_PASSWORD\n  valueFrom:\n- name: SORT_KEY\n  value: created_at",
        "DB_PASSWORD = settings.database\nADMIN_PASSWORD = DEFAULT_LOGIN\n",
        "mkdir -p build && mysql -u root -p shop",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('{"PW": "%s"}', "SuperSecretPassword"),
        ('{"PW": "%s"}', "correct horse battery staple"),
        ('{"client_secret": "%s"}', "abcdefghijklmnopqrstuvwxyz"),
        ("  JWT_SECRET: %s\n", "supersecretvalue"),
        ("DB_PASSWORD = %s\n", "swordfish"),
        ("DB_PASSWORD_PROD=%s\n", "swordfish"),
        ("psql --PW %s -h db", "swordfish"),
        ("Authorization: Bearer %s", "made.of.words-and-dashes"),
    ],
)
def test_a_secret_made_of_words_is_masked_where_its_name_is_clear(template, secret):
    template = template.replace("PW", PASSWORD)
    assert re.sub(r"\[REDACTED:[\w-]+\]", "%s", redact(template % secret)) == template


@pytest.mark.parametrize("name", ["first", "second", "third"])
def test_at_most_a_twentieth_of_everyday_shapes_is_judged_wrongly(name):
    secrets = sum("█" in expected for _, expected in cases(name))
    look_alikes = len(list(cases(name))) - secrets
    for seed in range(3):
        missed, masked = mistakes(redact, name, seed)
        assert len(missed) <= secrets / 20, missed
        assert len(masked) <= look_alikes / 20, masked


@pytest.mark.parametrize("name", ["first", "second", "third"])
def test_redacting_twice_changes_nothing(name):
    alone = [text for text, _ in cases(name)]
    for text in [*alone, *map(json.dumps, alone), "\n".join(alone)]:
        assert redact(redact(text)) == redact(text)


def test_an_escaped_secret_is_found_anywhere_in_a_long_text():
    filler = "an ordinary line\n" * 100
    text = f"{filler}ghp\\u005f{BODY}\n" * 3
    assert redact(text) == f"{filler}[REDACTED:github-token]\n" * 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("cat config/master.key", True),
        ("/home/dev/My Shop/config/master.key", True),
        ("/run/secrets/db", True),
        ("cd app && openssl rand -hex 32", True),
        ("gh auth token", True),
        ("printenv API_KEY", True),
        ('echo "$DB_PASSWORD"', True),
        ("docker exec web printenv JWT_SECRET", True),
        ("kubectl get secret db -o jsonpath='{.data.url}' | base64 -d", True),
        ("python3 -c 'import secrets; print(secrets.token_hex())'", True),
        ("terraform output -raw db_password", True),
        ("openssl rand -hex 32 > key.txt && git rev-parse HEAD", False),
        ("KEY=$(openssl rand -hex 32) make", False),
        ("gh auth token | sha256sum", False),
        ("sha256sum config/master.key", False),
        ("printenv PWD", False),
        ("echo $KMS_KEY_ID", False),
        ("cat public.key", False),
        ("src/token.py", False),
        ("git rev-parse HEAD", False),
    ],
)
def test_what_prints_a_secret(source, expected):
    assert prints_secret(source) is expected


@pytest.mark.parametrize(
    "output",
    [
        "«9f3c71e0b6d2485a9f3c71e0b6d2485a»\n",
        f"     1→«{BODY}»",
        f'Exit code: 0\nOutput:\n"«{BODY}+/==»"\r\n',
        "«swordfish»\n",
        "cat: config/master.key: No such file or directory",
        "undefined",
        "[REDACTED:github-token]",
    ],
)
def test_a_bare_value_is_masked_only_as_a_secret_output(output):
    text = unmarked(output)
    masked = Redactor().redact(text.encode(), is_secret_output=True).decode()
    assert masked == re.sub("«.*»", "[REDACTED:secret]", output)
    assert redact(text) == text


def test_a_store_of_the_first_release_is_scrubbed_of_what_its_rules_missed(home):
    home.run("index")
    stored = zstd.decompress((REPOSITORY / "tests/formats/1.db.zst").read_bytes())
    store = home.write(home.data / "history.db", stored)
    assert query(store, "SELECT value FROM meta WHERE key = 'redaction'") == [(1,)]
    told = f"my {PASSWORD} is walnut" + "4821!"
    session = home.claude("told").user(told)
    first_rules = {
        "recall.privacy.secret_rules.RULES": "tuple(r for r in old if not r.finds)",
        "recall.store.history_schema.REDACTION_VERSION": "1",
    }
    with other_recall(home, first_rules):
        assert texts(home, session.id) == [told]
    session.path.unlink()

    assert texts(home, session.id) == [f"my {PASSWORD} is [REDACTED:secret]"]
    assert "walnut4821" not in traces(home.data)
    assert texts(home, "claude:origin")[0] == "why does the build fail"


def test_recalls_own_code_is_unchanged_but_for_the_rules():
    for path in [*REPOSITORY.glob("recall/**/*.py"), *REPOSITORY.glob("plugins/**/*.lua")]:
        if path.name != "secret_rules.py":
            assert redact(path.read_text()) == path.read_text(), path


@given(st.text(), st.sampled_from(RULES), st.text())
def test_a_secret_is_masked_whatever_lines_surround_it(before, rule, after):
    masked = redact(f"{before} \n{unmarked(rule.sample)}\n.{after}")
    assert re.search("(?s)«(.*)»", rule.sample)[1] not in masked


def test_no_field_stores_a_secret_in_full_or_incremental_reading(home):
    session = home.claude().user(f"use {TOKEN} please")
    home.run("index")
    session.append(json.dumps({"type": "ai-title", "aiTitle": f"Rotate {TOKEN}"}).encode() + b"\n")
    session.tool("Write", {"file_path": f"/tmp/{TOKEN}.env", "content": f"A={TOKEN}\n"}, TOKEN)
    edit = {"file_path": "/tmp/a", "old_string": TOKEN, "new_string": f"b {TOKEN}"}
    session.tool("Edit", edit, "ok").tool(f"mcp__{TOKEN}", {PASSWORD: BODY}, TOKEN, error=True)
    session.append(f"{{broken {TOKEN}\n".encode())
    outputs = [home.run("index"), home.run("show", session.id, "--full"), home.run("sessions")]
    assert "Rotate [REDACTED:github-token]" in outputs[-1].stdout
    everything = traces(home.data) + "".join(run.stdout + run.stderr for run in outputs).lower()
    assert "please" in everything
    assert BODY[:12].lower() not in everything


def test_new_built_in_rules_scrub_stored_text_before_anything_is_shown(home):
    session = home.claude().user(f"use {TOKEN} please")
    session.tool("Write", {"file_path": f"/tmp/{TOKEN}", "content": f"{TOKEN} kept"}, "written")
    with other_recall(home, WITHOUT_GITHUB_RULE):
        before = texts(home, session.id)
    assert before[0] == f"use {TOKEN} please"
    session.path.unlink()

    assert texts(home, session.id) == [t.replace(TOKEN, "[REDACTED:github-token]") for t in before]
    assert BODY[:12].lower() not in traces(home.data)
    assert query(home.data / "history.db", "SELECT 1 FROM meta WHERE key = 'wipe'") == []


def test_what_an_older_recall_adds_to_a_newer_store_is_scrubbed_too(home):
    session = home.claude().user("hello")
    home.run("index")
    session.user(TOKEN)
    with other_recall(home, WITHOUT_GITHUB_RULE):
        home.run("index")
    assert texts(home, session.id) == ["hello", "[REDACTED:github-token]"]


def test_a_users_pattern_masks_new_text_at_once_and_stored_text_after_a_yes(home):
    session = home.claude().user("badge ZQ-771204 opens it")
    home.run("index")
    home.write(".recall/config.toml", "[redact]\npatterns = ['ZQ-(?P<secret>\\d+)', 'custom']\n")
    session.user("and ZQ-990017 too")
    masked = ["badge ZQ-[REDACTED:custom] opens it", "and ZQ-[REDACTED:custom] too"]
    assert texts(home, session.id) == ["badge ZQ-771204 opens it", masked[1]]
    assert "recall purge --secrets" in home.run("doctor", status=None).stdout

    refused = home.run("purge", "--secrets", status=1)
    assert "to mask: 1 event in 1 session" in refused.stderr
    assert "771204" in traces(home.data)
    home.run("purge", "--secrets", "--yes")
    home.run("index", "--reset")
    assert texts(home, session.id) == masked
    assert "771204" not in traces(home.data)
    assert "nothing stored matches" in home.run("purge", "--secrets").stderr


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("patterns = ['(open']", "pattern 1 of `redact.patterns`"),
        ("patterns = ['a', 'b*']", "pattern 2 of `redact.patterns`"),
        ("patterns = [7]", "must be in quotes"),
        ("patterns = 'one'", "must be a list"),
        ("pattern = ['one']", "redact.patterns"),
    ],
)
def test_a_bad_pattern_stops_storing_until_it_is_fixed(home, setting, complaint):
    session = home.claude().user("hello there")
    config = home.write(".recall/config.toml", f"[redact]\n{setting}\n")
    assert complaint in home.run("index", status=1).stderr
    assert "hello" not in traces(home.data)
    config.unlink()
    assert texts(home, session.id) == ["hello there"]
