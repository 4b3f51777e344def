"""The shapes of secrets, as RE2 patterns. The one group that matches is what gets replaced.

A change that finds more must raise `history_schema.REDACTION_VERSION`, so that stored text is
scrubbed too. Samples mark their secret with « and », and are built in pieces so that no scanner
takes them for real.
"""

import binascii
from collections.abc import Callable
from typing import NamedTuple

from recall.privacy import secret_values


class Rule(NamedTuple):
    name: str
    pattern: str
    sample: str
    # Given the value and the text just before it, whether it really is a secret.
    accepts: Callable[[bytes, bytes], bool] | None = None
    # A simpler pattern that occurs wherever `pattern` does. It keeps the first pass fast.
    hint: str | None = None
    may_wrap: bool = False


_MIXED = "q7Rk2Vx9Lm4Tz8Bw3Nc6Hd1Jf5Gp0YsA" * 4
_HEX = "9f3c71e0b6d2485a" * 6

_ALNUM, _URL_SAFE, _DOTTED = "[A-Za-z0-9]", r"[\w-]", r"[\w.-]"
_BASE64, _HEXADECIMAL = "[A-Za-z0-9+/=]", "[0-9a-f]"
# In escaped text a word can also start right after `\n` or `%20`.
_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_SHORTEST_CUT = 8


def _token(name: str, prefix: str, alphabet: str, length: int, sample_prefix: str) -> Rule:
    """A vendor's token. A shorter run counts if it looks random: it was cut, or wrapped."""

    def accepts(value: bytes, _: bytes) -> bool:
        body = value[len(sample_prefix) :]
        return len(body) >= length or secret_values.looks_random(body)

    body = (_HEX if alphabet == _HEXADECIMAL else _MIXED)[:length]
    last = _URL_SAFE if alphabet == _DOTTED else alphabet
    return Rule(
        name,
        f"{_START}((?:{prefix}){alphabet}{{{_SHORTEST_CUT - 1},}}{last})",
        f"use «{sample_prefix}{body}» here",
        accepts,
        hint=f"{_START}(?:{prefix}){alphabet}{{{_SHORTEST_CUT}}}",
        may_wrap=True,
    )


_TOKENS = (
    _token("anthropic-key", "sk-ant-", _URL_SAFE, 20, "sk-ant-"),
    _token("openai-key", "sk-(?:proj|svcacct|admin|None)-", _URL_SAFE, 20, "sk-proj-"),
    _token("openrouter-key", "sk-or-v1-", _ALNUM, 32, "sk-or-v1-"),
    _token("openai-key", "sk-", _ALNUM, 20, "sk-"),
    _token("groq-key", "gsk_", _ALNUM, 40, "gsk_"),
    _token("xai-key", "xai-", _ALNUM, 40, "xai-"),
    _token("perplexity-key", "pplx-", _ALNUM, 40, "pplx-"),
    _token("replicate-token", "r8_", _ALNUM, 36, "r8_"),
    _token("huggingface-token", "hf_", _ALNUM, 30, "hf_"),
    _token("langsmith-key", "lsv2_(?:pt|sk)_", r"\w", 32, "lsv2_pt_"),
    _token("pinecone-key", "pcsk_", r"\w", 40, "pcsk_"),
    _token("github-token", "gh[pousr]_", _ALNUM, 20, "ghp_"),
    _token("github-token", "github_pat_", r"\w", 30, "github_pat_"),
    _token("gitlab-token", "gl(?:pat|dt|rt|ptt|cbt|oas)-", _DOTTED, 20, "glpat-"),
    _token("aws-key", "AKIA|ASIA|ABIA|ACCA", "[A-Z0-9]", 16, "AKIA")._replace(
        sample="use «AKIA" + _MIXED[:16].upper() + "» here"
    ),
    _token("google-key", "AIza", _URL_SAFE, 30, "AIza"),
    _token("google-secret", "GOCSPX-", _URL_SAFE, 24, "GOCSPX-"),
    _token("google-token", r"ya29\.", _DOTTED, 30, "ya29."),
    _token("slack-token", r"xox[abcdeprs]-|xapp-\d-", _URL_SAFE, 16, "xoxb-"),
    _token("stripe-key", "[sr]k_(?:live|test|prod)_", _ALNUM, 16, "sk_live_"),
    _token("webhook-secret", "whsec_", _BASE64, 24, "whsec_"),
    _token("square-token", "sq0(?:atp|csp)-", _URL_SAFE, 22, "sq0atp-"),
    _token("shopify-token", "shp(?:at|ss|ca|pa)_", _ALNUM, 32, "shpat_"),
    _token("npm-token", "npm_", _ALNUM, 30, "npm_"),
    _token("pypi-token", "pypi-Ag[EI]", _URL_SAFE, 30, "pypi-AgE"),
    _token("rubygems-key", "rubygems_", _HEXADECIMAL, 48, "rubygems_"),
    _token("docker-token", "dckr_[po]at_", _URL_SAFE, 24, "dckr_pat_"),
    _token("digitalocean-token", "do[opr]_v1_", _HEXADECIMAL, 64, "dop_v1_"),
    _token("databricks-token", "dapi", _HEXADECIMAL, 32, "dapi"),
    _token("vault-token", r"hv[sbr]\.", _URL_SAFE, 60, "hvs."),
    _token("doppler-token", r"dp\.(?:pt|st|ct|sa)\.", _DOTTED, 40, "dp.pt."),
    _token("1password-token", "ops_eyJ", _BASE64, 40, "ops_eyJ"),
    _token("tailscale-key", "tskey-", _URL_SAFE, 30, "tskey-"),
    _token("netlify-token", "nf[pcoub]_", _ALNUM, 36, "nfp_"),
    _token("supabase-key", "sbp_|sb_secret_", _URL_SAFE, 31, "sbp_"),
    _token("planetscale-token", "pscale_(?:tkn|pw|oauth)_", _DOTTED, 32, "pscale_tkn_"),
    _token("sentry-token", "sntry[su]_", r"[\w+/=]", 40, "sntrys_"),
    _token("grafana-token", "glsa_|glc_", r"[\w+/=]", 32, "glsa_"),
    _token("new-relic-key", "NRAK-", _ALNUM, 27, "NRAK-"),
    _token("postman-key", "PMAK-", _URL_SAFE, 40, "PMAK-"),
    _token("linear-key", "lin_api_", _ALNUM, 32, "lin_api_"),
    _token("notion-token", "ntn_", _ALNUM, 40, "ntn_"),
    _token("figma-token", "figd_", _URL_SAFE, 36, "figd_"),
    _token("atlassian-token", "ATATT3", r"[\w=-]", 40, "ATATT3"),
    _token("age-key", "AGE-SECRET-KEY-1", _ALNUM, 40, "AGE-SECRET-KEY-1"),
)

_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_END = r"-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# Between a key's lines: breaks, plain or escaped, and what listings, diffs and strings put there.
_KEY_GAP = r"""(?:[\s\d"'`,+>|#:*-]|\\+[nr]?|\xe2\x86\x92)*"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"

_QUOTE = r"""\\*["'`]"""
_NAME = (
    r"(?i:pass(?:w(?:or)?d|phrase)|_pass|(?-i:pass|Pass)|pwd|secret|token|credentials?|_auth"
    r"|(?:api|access|secret|private|account|auth|master|signing|encryption|license)[_-]?key"
    r"|key_base)"
)
_ASSIGNS = rf"(?:{_QUOTE}\]?)?(?:: ?(?:str|string|&str))?[ \t]*(?::=|=>|[:=])[ \t]*"
_QUOTED = r"""\\*"([^"\n]*[^"\\\n])\\*"|\\*'([^'\n]*[^'\\\n])\\*'"""
_IN_WORD = r"""[^\s"'`\\]"""
_WORD = rf"({_IN_WORD}{{4,}})"
_ARGUMENT = f"(?:{_QUOTED}|{_WORD})"
_SETTING = "(?:(?i:password)(?:=|: )|PASSWORD = |(?:_SECRET|_TOKEN|API_KEY): )"
# A slash may stand in a URL's password, where what comes before it cannot be a port.
_WITH_SLASH = r"""\d*[A-Za-z+=!][^\s"'`\\@:]*/[^\s"'`\\@:]*[^\s"'`\\@:/]"""
_IN_LINE = r"[^\n|;&]{0,200}?"


def _is_basic_login(value: bytes, _: bytes) -> bool:
    try:
        login = binascii.a2b_base64(value.rstrip(b"=") + b"==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


_OTHERS = (
    Rule(
        "private-key",
        rf"({_KEY_BEGIN}(?:{_KEY_GAP}(?:{_KEY_HEADER}|{_BASE64}{{16,}}))+"
        rf"(?:(?:{_KEY_GAP}{_BASE64}+){{0,2}}{_KEY_GAP}{_KEY_END}|{_KEY_GAP}{_BASE64}+$)?"
        rf"|{_KEY_BEGIN}[\s\\]+\w[\w+/=\s\\.]*{_KEY_END})",
        f"«-----BEGIN RSA {'PRIVATE'} KEY-----\n{_MIXED[:64]}\n{_MIXED[:8]}\n"
        f"-----END RSA {'PRIVATE'} KEY-----»",
        hint=_KEY_BEGIN,
    ),
    Rule(
        "private-key",
        rf"((?:{_BASE64}{{16,}}{_KEY_GAP})+(?:{_BASE64}+{_KEY_GAP}){{0,2}}{_KEY_END})",
        f"[cut] «{_MIXED[:30]}\n{_MIXED[:64]}\n-----END {'PRIVATE'} KEY-----»",
        hint=_KEY_END,
    ),
    Rule(
        "jwt",
        rf"{_START}(eyJ[\w-]{{8,}}=*\.(?:e[wy][\w-]{{4,}}=*(?:\.[\w-]*)?|[\w-]*(?:\.[\w-]+){{3}}))",
        f"id «eyJ{_MIXED[:17]}.eyJ{_MIXED[:40]}.{_MIXED[:43]}» here",
        hint=r"eyJ[\w=-]+\.",
    ),
    Rule(
        "sendgrid-key",
        rf"{_START}(SG\.[\w-]{{20,24}}\.[\w-]{{8,}})",
        f"«SG.{_MIXED[:22]}.{_MIXED[:43]}»",
        hint=r"SG\.[\w-]{8}",
    ),
    Rule("twilio-key", rf"{_START}(SK[0-9a-f]{{32}})\b", f"«SK{_HEX[:32]}»", hint="SK[0-9a-f]{8}"),
    Rule(
        "telegram-token",
        r"(\d{8,10}:AA[\w-]{30,})",
        f"bot«123456789:AA{_MIXED[:33]}»/getMe",
        hint=r"\d:AA",
    ),
    Rule(
        "webhook-url",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)"
        r"/([\w/-]{20,})",
        f"https://hooks.slack.com/services/«T0123/B0456/{_MIXED[:24]}»",
        hint=r"hooks\.slack\.com/|\.com/api/webhooks/",
    ),
    Rule(
        "basic-auth",
        rf"{_START}(?i:basic) +([A-Za-z0-9+/]{{6,}}=*)",
        "Authorization: Basic «ZGV2Omh1" + "bnRlcjI=»",
        _is_basic_login,
        hint=r"(?i:basic) +[A-Za-z0-9+/]{6}",
    ),
    Rule(
        "basic-auth",
        rf"auth{_QUOTE}: ?{_QUOTE}([A-Za-z0-9+/]{{8,}}=*)",
        '{"auths": {"ghcr.io": {"auth": "«ZGV2Omh1' + 'bnRlcjI=»"}}}',
        _is_basic_login,
    ),
    Rule(
        "url-token",
        r"[?&](?:sig|key|(?:X-Amz-|X-Goog-)?[Ss]ignature)=([\w%+/=-]+)|https?://([\w-]+)@",
        f"https://files.test/a?sv=2020&sig=«{_MIXED[:43]}%3D»&se=1",
        secret_values.is_random_key,
    ),
    Rule(
        "cookie",
        r"(?i:cookie: (?:[^\n]*; )?[\w.-]*(?:sess(?:ion)?(?:_?id)?|sid|auth))=([\w%.+/=-]+)",
        f"Cookie: theme=dark; session=«{_HEX[:32]}»; lang=en",
        secret_values.is_random_key,
        hint="(?i:cookie): ",
    ),
    Rule(
        "bearer-token",
        rf"(?:{_START}(?i:bearer)|(?i:authorization){_ASSIGNS}(?:{_QUOTE})?(?i:token|bot|apikey)?)"
        r"(?: +|%20|\b)([\w.~+/|-]{8,}=*)",
        f"-H 'Authorization: Bearer «{_HEX[:24]}»'",
        secret_values.is_bearer_token,
        hint=rf"(?i:bearer)(?: +|%20)[\w.~+/|-]{{8}}|(?i:authorization){_ASSIGNS}",
    ),
    Rule(
        "url-password",
        rf"""://[^\s:/?#"'`]*:(?:([^\s/"'`\\]+)|({_WITH_SLASH}))@[\w\[${{<]""",
        "postgres://app:«s3cr" + "et@9»@db.internal/app",
        secret_values.is_url_password,
        hint=r"""://[^\s:/?#"'`]*:[^\s"'`\\]+@""",
    ),
    Rule(
        "url-password",
        rf"\w:([^\s:\]\"'`\\]+)@(?:tcp|unix)\(|:thin:\w+/({_IN_WORD}+)@",
        "DSN is app:«s3cr" + "et9»@tcp(db:3306)/shop",
        secret_values.is_typed_password,
        hint=r"@(?:tcp|unix)\(|:thin:",
    ),
    Rule(
        "password",
        rf"--(?:[a-z]+-)*(?:pass(?:word|wd|phrase)?|secret|token|api-?key|(?:access|secret)-key)"
        rf"(?:=| +|{_QUOTE}, ?){_ARGUMENT}",
        "deploy --password «hunter" + "22» --verbose",
        secret_values.is_flag_value,
        hint=r"--(?:[a-z]+-)*(?:pass|secret|token|api-?key|access-key)",
    ),
    Rule(
        "password",
        rf"{_START}(?:(?:mysql|mariadb)\w* (?:{_IN_LINE} )?-p|sshpass -p ?"
        rf"|(?:docker login|mongosh) (?:{_IN_LINE} )?-p |redis-cli (?:{_IN_LINE} )?-a ){_ARGUMENT}",
        "mysql -u root -p«hunter" + "22» shop",
        secret_values.is_typed_password,
        hint=r"(?:mysql|mariadb)\w* (?:[^\n]* )?-p|sshpass -p|docker login |mongosh |redis-cli ",
    ),
    Rule(
        "password",
        rf"{_START}curl (?:[^\n]|\\\n){{0,300}}?(?:-u|--user)[ =]?(?:{_QUOTE})?[\w.@-]+:{_WORD}",
        "curl -s -u admin:«hunter" + "22» https://example.com",
        secret_values.is_typed_password,
        hint=rf"""(?: -u|--user)[ =]?(?:{_QUOTE})?[\w.@-]+:""",
    ),
    Rule(
        "password",
        r"(?:IDENTIFIED BY|identified by|PASSWORD|with password) '([^'\n]+)'"
        r"|<(?i:password)>([^<\n]+)</"
        rf"|machine \S+\s+login \S+\s+password {_WORD}",
        "CREATE USER app WITH PASSWORD '«hunter" + "22»';",
        secret_values.is_typed_password,
    ),
    Rule(
        "secret",
        rf"(?:PASS(?:W(?:OR)?D|PHRASE)?|_PWD?|SECRET|TOKEN|KEY|KEY_BASE|CREDENTIALS?|SALT)"
        rf"(?:{secret_values.STAGE})?={_ARGUMENT}",
        "DB_HOST=db\nDB_PASSWORD=«sword" + "fish»\n",
        secret_values.is_variable_value,
    ),
    Rule(
        "secret",
        rf"(?:PASSWORD|SECRET|TOKEN|_KEY)(?:{_QUOTE})?,?(?:\s|\\+n)*(?:{_QUOTE})?value{_ASSIGNS}"
        rf"{_ARGUMENT}",
        "- name: DB_PASSWORD\n  value: «hunter" + "22»\n",
        secret_values.is_paired_value,
    ),
    Rule(
        "secret",
        r"(?:aws_secret_access_key |aws_session_token |client-key-data: |Subscription-Key: "
        r"|(?:PASSWORD|SECRET|TOKEN|API_KEY) )([\w+/=-]{20,})",
        f"aws configure set aws_secret_access_key «{_MIXED[:40]}»",
        secret_values.is_random_key,
    ),
    Rule(
        "secret",
        rf"{_NAME}{_ASSIGNS}(?:{_QUOTED})",
        '{"user": "app", "password": "«hunter' + '22»"}',
        secret_values.is_quoted_value,
        hint=rf"""{_NAME}{_ASSIGNS}\\*["'][^"'\n]{{4}}""",
    ),
    Rule(
        "secret",
        rf"""{_NAME}{_ASSIGNS}([^\s"'`\\,;&()<>\[\]{{}}]*\d[^\s"'`\\,;&()<>\[\]{{}}]*[(\[]?)""",
        f"aws_secret_access_key = «{_MIXED[:20]}/{_MIXED[:19]}»\n",
        secret_values.is_bare_value,
        hint=rf"""{_NAME}{_ASSIGNS}[^\s"'`\\,;&()<>\[\]{{}}]*\d""",
    ),
    Rule(
        "password",
        r"""[?&;](?i:password|pwd)=([^\s"'`\\;&]+)|(?i:password): (\w+&\S+)"""
        rf"|(?m:^)[ \t\d+-]*[\w.]*{_SETTING}{_WORD}\r?(?m:$)",
        "db:\n  password: «sword" + "fish»\n",
        secret_values.is_setting_value,
        hint=rf"[?&;](?i:password|pwd)=|{_SETTING}(?:\w+&|{_IN_WORD}+\r?(?m:$))",
    ),
)

# Where two rules cover the same text, the earlier one names it.
RULES = (*_OTHERS[:2], *_TOKENS, *_OTHERS[2:])
