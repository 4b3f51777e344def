"""The shapes of secrets, as RE2 patterns. The one group that matches is what gets replaced.

A change that finds more must raise `history_schema.REDACTION_VERSION`, so that stored text is
scrubbed too. Samples mark their secret with « and », and are built in pieces so that no scanner
takes them for real.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from recall.privacy import secret_labels, secret_layouts, secret_values
from recall.privacy.secret_names import KEY_LABEL, PASSWORD_LABEL


class Rule(NamedTuple):
    name: str
    pattern: str
    sample: str
    # Given the value and the text just before it, whether it really is a secret.
    accepts: Callable[[bytes, bytes], bool] | None = None
    # A simpler pattern that occurs wherever `pattern` does. It keeps the first pass fast;
    # a loop in it slows that pass for all rules.
    hint: str | None = None
    may_wrap: bool = False
    # Given the compiled pattern and a text, the secrets' spans, where one group cannot say them.
    finds: Callable[[Any, bytes], secret_layouts.Spans] | None = None
    # The value is base64, and counts if what it stands for holds a secret.
    is_encoded: bool = False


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

_QUOTE = secret_labels.QUOTE
_ASSIGNS = rf"(?:{_QUOTE}\]?)?[ \t]*(?::=|=>|[:=])[ \t]*"
_QUOTED = r"""\\*"([^"\n]*[^"\\\n])\\*"|\\*'([^'\n]*[^'\\\n])\\*'"""
_IN_WORD = r"""[^\s"'`\\]"""
_WORD = rf"({_IN_WORD}{{4,}})"
# A slash may stand in a URL's password, where what comes before it cannot be a port.
_WITH_SLASH = r"""\d*[A-Za-z+=!][^\s"'`\\@:]*/[^\s"'`\\@:]*[^\s"'`\\@:/]"""
_BARE = r"""([^\s"'`\\;|]{3,}[^\s"'`\\;|,.)])"""
_NEXT = r'(?: +|\\*", ?\\*")'  # argument, on a command line or in a list
_TAB = r"(?:\t|\\+t)"
_NO_RESULT = rf"{_QUOTE}\w|[\w!@#]*(?:[A-Za-z]\d|\d[A-Za-z])"  # unlike a test's `pass: true`
_OPERAND = f"(?:{_QUOTED}|{_BARE})"
_FILE_LINE = r"(?m:^)(?: *\d+(?:\xe2\x86\x92|\t)|\+)?"
_COLUMN = f"(?:{PASSWORD_LABEL}|(?i:secret|token|(?:api|access|secret)[ _]?key))"
_CLEAR_LABEL = "(?:SECRET|TOKEN|_KEY|secret|Secret|(?i:(?:api|secret)_?key))"
_PRINTERS = "(?:openssl|cat|gh|gcloud|printenv|echo|terraform|kubectl|python3?|node|pwgen) "
_AS_THE = r"(?:is|as) (?:my|the|our|your) (?:\w+ )?"
_READS_SECRET = (
    r"(?:--password-stdin|--with-token|sudo -S|--passphrase-fd|secrets? (?:put|set|create))"
)
# How base64 begins for a PEM block, JSON, a kubeconfig and the URLs of databases and queues.
_ENCODED_START = (
    "LS0tLS1CRUdJT|eyJ|ewog|YXBpVmVyc2lvb|cG9zdGdyZX|bXlzcW|bW9uZ29kY|cmVkaX|YW1xc|aHR0c|amRiYz"
)


def _command(programs: str, before: str, sample: str) -> Rule:
    """A password that follows `before` on a command line."""
    before = re.sub(r" (?!\?)", lambda _: _NEXT, before)
    return Rule(
        "password",
        rf"{_START}(?:{programs})(?:{_NEXT}(?:[^\n|;&]|\\\n)*?)??{_NEXT}(?:{before}){_OPERAND}",
        sample.replace("PW", "«hunter" + "22»"),
        secret_values.is_argument,
        hint=rf'(?:{programs})(?: |\\*", )',
    )


_COMMANDS = (
    _command(r"mysql\w*|mariadb[\w-]*|7za?|unrar", "-p", "mysql -u root -pPW shop"),
    _command("sshpass", "-p ?", "sshpass -p PW ssh -p 2222 host"),
    _command(
        r"(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore|export|import)?",
        "-p ",
        "docker login -u jo -p PW",
    ),
    _command(r"sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool", "-P ?", "sqlcmd -U sa -P 'PW'"),
    _command("redis-cli|valkey-cli", "-a |(?i:auth) ", "redis-cli -h cache -a PW ping"),
    _command(
        "ldap(?:search|add|modify|delete|whoami)|add-generic-password", "-w ", "ldapadd -w PW"
    ),
    _command("ssh-keygen", "-[NP] ", "ssh-keygen -N 'PW'"),
    _command("openssl enc", "-k ", "openssl enc -d -k PW"),
    _command("smbclient|rpcclient", r"-U ?[\w./\\-]+%", "smbclient //nas/a -U jo%PW"),
    _command("lftp", r"-u [\w.@-]+,", "lftp -u jo,PW host"),
    Rule(
        "password",
        r"""(?:sqlplus|expdp|impdp) (?:-\w+ )*\w+/([^\s"'`\\@]+)""",
        "sqlplus app/«hunter" + "22»@orcl",
        secret_values.is_typed_password,
    ),
    _command(
        "htpasswd", r"-[A-Za-z]*(?:nB?b|bB?n)B? \S+ |-\w*b\w* \S+ \S+ ", "htpasswd -b f jo PW"
    ),
    _command("rabbitmqctl", r"(?:add_user|change_password) \S+ ", "rabbitmqctl add_user jo PW"),
    _command("net user", r"[\w.-]+ ", "net user jo PW /add")._replace(
        accepts=secret_values.is_clear_password
    ),
    _command("mc alias set", r"http\S+ \S+ ", "mc alias set s3 http://s3.test jo PW"),
    _command("ConvertTo-SecureString", "-String |", "ConvertTo-SecureString 'PW'"),
)

RULES = (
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
    *_TOKENS,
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
        "twilio-key",
        rf"\bAC[0-9a-f]{{32}}(?::|{_QUOTE},\s*{_QUOTE})([0-9a-f]{{32}})\b",
        f"Client('AC{_HEX[:32]}', '«{_HEX[1:33]}»')",
        hint="AC[0-9a-f]{8}",
    ),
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
        secret_layouts.is_basic_login,
        hint=r"(?i:basic) +[A-Za-z0-9+/]{6}",
    ),
    Rule(
        "basic-auth",
        rf"auth{_QUOTE}: ?{_QUOTE}([A-Za-z0-9+/]{{8,}}=*)",
        '{"auths": {"ghcr.io": {"auth": "«ZGV2Omh1' + 'bnRlcjI=»"}}}',
        secret_layouts.is_basic_login,
    ),
    Rule(
        "url-token",
        r"[?&](?:sig|key|code|appid|(?:X-Amz-|X-Goog-)?[Ss]ignature)=([\w%+/=.-]*[\w=])"
        r"|https?://([\w-]+)@|(?:infura\.io/v3|alchemy(?:api)?\.(?:com|io)/v2|hc-ping\.com"
        r"|/IncomingWebhook|/reset[-_]password|/password[-_/]reset)/([\w-]+)",
        f"https://files.test/a?sv=2020&sig=«{_MIXED[:43]}%3D»&se=1",
        secret_values.is_random_key,
    ),
    Rule(
        "cookie",
        rf"""(?:(?i:cookie){_ASSIGNS}|(?: -b|--cookie) )(?:{_QUOTE})?([\w.-]+=[^\n"'\\]+)""",
        f"Cookie: theme=dark; session=«{_HEX[:32]}»; lang=en",
        finds=secret_layouts.cookies,
    ),
    Rule(
        "bearer-token",
        rf"(?:{_START}(?i:bearer)|(?i:authorization){_ASSIGNS}(?:{_QUOTE})?(?i:token|bot"
        rf"|api-?key|key|ssws|oauth|digest|ntlm|negotiate|basic)?)"
        r"(?: +|%20|\b)([\w.~+/|-]{8,}=*)",
        f"-H 'Authorization: Bearer «{_HEX[:24]}»'",
        secret_values.is_bearer_token,
        hint=rf"(?i:bearer)(?: +|%20)[\w.~+/|-]{{8}}|(?i:authorization){_ASSIGNS}",
    ),
    Rule(
        "url-password",
        rf"""://[^\s:/?#"'`\[]*:(?:([^\s/"'`\\]+)|({_WITH_SLASH}))@[\w\[${{<]""",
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
    *_COMMANDS,
    Rule(
        "password",
        rf"{_START}(?:curl|https?) (?:[^\n]|\\\n)*?(?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?"
        rf"(?:{_QUOTE})?"
        rf"[\w.@/-]+:{_WORD}",
        "curl -s -u admin:«hunter" + "22» https://example.com",
        secret_values.is_typed_password,
        hint=rf"""(?: -[uUa]|-user|--auth)[ =]?(?:{_QUOTE})?[\w.@/-]+:""",
    ),
    Rule(
        "password",
        rf"(?:echo|printf) (?:-n |'%s' )?(?:(?:{_QUOTE})?\w+:{_WORD}(?:{_QUOTE})? ?\| ?"
        rf"(?:sudo )?chpasswd"
        rf"|{_OPERAND} ?\| ?[^\n|]*?{_READS_SECRET})",
        "echo «hunter" + "22» | docker login -u jo --password-stdin",
        secret_values.is_argument,
        hint=f"chpasswd|{_READS_SECRET}",
    ),
    Rule(
        "password",
        r"(?i:(?:(?-i:IDENTIFIED)|(?:user |to |@)\S+ identified) (?:with \w+ )?by"
        r"|with password|password ?= ?N|login password) ?'([^'\n]+)'"
        r"|PASSWORD[ (]'([^'\n]+)'"
        rf"|(?:machine \S+\s+(?:login \S+\s+)?|default\s+login \S+\s+)password {_BARE}",
        "CREATE USER app WITH PASSWORD '«hunter" + "22»';",
        secret_values.is_argument,
        hint=r"(?i:identified (?:with|by)|password(?:[ (]| ?= ?N ?)?')"
        r"|machine \S+\s+[lp]|default\s+login",
    ),
    Rule(
        "password",
        rf"{_FILE_LINE}(?:[a-z][\w.-]*|\*|\d+(?:\.\d+){{3}}):(?:[56]\d{{3}}|\d5432|\*)"
        rf":(?:[A-Za-z][\w-]*|\*):(?:[A-Za-z][\w.@-]*|\*):({_IN_WORD}+)(?:\r?(?m:$)|\\+n)"
        r"|\\n[\w.*-]+:5432:[\w*-]+:[\w*-]+:([^\s\"\\]+)",
        "db.internal:5432:shop:app:«hunter" + "22»",
        secret_values.is_typed_password,
        hint=r":(?:\d{4}|\d5432|\*):[\w*-]+:[\w.@*-]+:",
    ),
    Rule(
        "password",
        rf"> AUTH (?:[a-z]+ )?{_WORD}"
        rf"|(?i:cred(?:ential)?s|log ?in|sign in)(?: are| is| with| as|:|\*)+ +`?[\w.@-]+`?"
        rf"(?: / |[:/])`?{_BARE}|(?i:account|user): [\w.+-]+@[\w.-]+ / {_BARE}",
        "log in with admin / «hunter" + "22»",
        secret_values.is_clear_password,
    ),
    Rule(
        "password",
        rf"{_BARE}(?:{_QUOTE})? {_AS_THE}password|(?:(?i:password)(?:{_QUOTE}|\])*\)\.(?:fill|type"
        rf"|send_?[kK]eys)|bcrypt\.hash\w*)\((?:{_QUOTED})",
        "use «hunter" + "22» as the password",
        secret_values.is_clear_password,
        hint=rf"{_AS_THE}password|\)\.(?:fill|type|send_?[kK]eys)\(|bcrypt\.hash",
    ),
    Rule(
        "password",
        r"\b[Pp]assword (?:for|to) [^\n\\]*:(?:\r?\n|\\+n)+ *([A-Za-z\d]{20,32})(?:\r?(?m:$)|\\)",
        f"Use this password to finish the setup:\n\n«{_HEX[:32]}»\n",
        secret_values.is_random_key,
        hint="assword (?:for|to) ",
    ),
    Rule(
        "secret",
        r"(?i:INSERT INTO) [^\s(]+ ?\(([^()]+)\)\s*(?i:VALUES)\s*\(",
        "INSERT INTO users (id, password) VALUES (1, '«hunter" + "22»');",
        hint="(?i:INSERT INTO) ",
        finds=secret_layouts.inserted_values,
    ),
    Rule(
        "secret",
        rf"{_BARE}(?:{_QUOTE})? {_AS_THE}(?:(?i:api) key|token|secret)\b",
        f"«{_MIXED[:32]}» is my API key",
        secret_values.is_random_key,
        hint=rf"{_AS_THE}(?:(?i:api) key|token|secret)",
    ),
    Rule(
        "cookie",
        rf"(?:TRUE|FALSE){_TAB}\d+{_TAB}[\w.-]*(?i:sess|sid|auth|token|remember)[\w.-]*{_TAB}"
        r"([\w%.+/=-]+)",
        f"a.test\tTRUE\t/\tTRUE\t0\tsession\t«{_HEX[:32]}»",
        secret_values.is_random_key,
        hint=r"(?:TRUE|FALSE)[\t\\]",
    ),
    Rule(
        "password",
        r"(?:(?i:auth(?:enticate)?(?:_?plain|_?basic)?|login|credentials?)(?:\(|[=:] ?[(\[])"
        r"|mysqli?(?:_connect)?\(|PDO\(|[gG]etConnection\(|Sequelize\(|WiFi\.begin\("
        r"|create_(?:super)?user\()([^()\n]*, *\\*[\"'][^\n]*?[)\]])",
        'requests.get(url, auth=("admin", "«hunter' + '22»"))',
        finds=secret_layouts.login_arguments,
    ),
    Rule(
        "secret",
        rf"""(?:sensitive\\*": ?true|SecureString|keyName{_ASSIGNS}{_QUOTE}\w+)"""
        rf"{secret_labels.FIELDS}+(?i:value){_ASSIGNS}(?:{_QUOTED})"
        rf"""|SecretString{_ASSIGNS}\\*"([^"{{\\\n]+)""",
        '{"Type": "SecureString", "Value": "«hunter' + '22»"}',
        secret_values.is_typed_password,
        hint=r"""sensitive\\*": ?true|SecureString|keyName|SecretString""",
    ),
    Rule(
        "secret",
        secret_labels.pattern(PASSWORD_LABEL, secret_labels.ANY_VALUE),
        "DB_HOST=db\nDB_PASSWORD=«sword" + "fish»\n",
        hint=PASSWORD_LABEL,
        finds=secret_labels.labelled,
    ),
    Rule(
        "secret",
        secret_labels.pattern(KEY_LABEL, secret_labels.KEY_VALUE),
        f"aws_secret_access_key = «{_MIXED[:20]}/{_MIXED[:19]}»\n",
        hint=f"{KEY_LABEL}s?[^a-z]",
        finds=secret_labels.labelled,
    ),
    Rule(
        "secret",
        secret_labels.pattern(
            _CLEAR_LABEL,
            secret_labels.WORDS_VALUE,
            "paired",
            "fallback",
            "argument",
            "assigned",
            "spaced",
        ),
        "JWT_SECRET=«sword" + "fish»\n",
        hint=rf"""(?:SECRET|TOKEN|_KEY)(?:=|: ?\w)|ENV [A-Z]"""
        rf"""|{_CLEAR_LABEL}\\*["']?\]? ?[:=,|]\|? ?\\*["']""",
        finds=secret_labels.labelled,
    ),
    Rule(
        "secret",
        secret_labels.pattern(r"(?:\bpass|(?m:^|export )PASS)", _NO_RESULT, "assigned"),
        "{user: 'jo', pass: '«hunter" + "22»'}",
        hint=r"""\bpass\\*["']?\]? ?[:=]|PASS=""",
        finds=secret_labels.labelled,
    ),
    Rule(
        "secret",
        secret_labels.STRIKING,
        f"jwt.sign(claims, '«{_MIXED[:32]}»')",
        hint=secret_labels.STRIKING_HINT,
        finds=secret_labels.nearby,
    ),
    # How people make passwords. Nothing else looks so, whereas a bare random string is often an id.
    Rule(
        "secret",
        r"""(?:^|[\s"'`=:(/]|\\n)([A-Z][a-z]{3,14}\d{4}[!#$][a-z]{0,3})(?:$|[\s"'`,.;)\\])""",
        "try «Pepper" + "2007!» there",
        hint=r"[a-z]\d{4}[!#$]",
    ),
    Rule(
        "secret",
        r'kind"?: ?"?Secret\b',
        f"kind: Secret\nstringData:\n  mailer: «{_MIXED[:32]}»\n",
        finds=secret_layouts.manifest_values,
    ),
    Rule(
        "secret",
        rf"""{_COLUMN}["*]*(?: *\||[,;\t]["\w])|(?:[\w"][,;\t]"?|\| *)[\w ]*{_COLUMN}"? *\r?\n""",
        "name,password\njo,«hunter" + "22»\n",
        hint=r"""(?i:password|secret|token|api.?key|access.key)["*]*(?: *\||[,;\t]["\w])"""
        r"""|[,;\t|] ?"?(?i:password|secret|token|api.?key|secret access key)"? *\r?\n""",
        finds=secret_layouts.columns,
    ),
    Rule(
        "secret",
        rf"(?:[$%]|❯) ({_PRINTERS}[^\n]*)\n([!-~]{{6,}})\r?(?m:$)",
        f"$ openssl rand -hex 16\n«{_HEX[:32]}»\n",
        hint=f"(?:[$%]|❯) {_PRINTERS}",
        finds=secret_layouts.after_prompt,
    ),
    Rule(
        "encoded-secret",
        rf"(?:{_START}((?:{_ENCODED_START})[A-Za-z0-9+/]{{16,}}=*)"
        rf"|(?:(?i:b64|base64)[:=] ?|echo (?:-n )?|: )(?:{_QUOTE})?([A-Za-z0-9+/]{{18,}}=+)"
        rf"|(?i:b64|base64){_ASSIGNS}(?:{_QUOTE})?([A-Za-z0-9+/]{{20,}}))",
        "DATABASE_URL: «cG9zdGdyZXM6Ly9hcHA6" + "aHVudGVyMjJAZGIvYXBw»",
        is_encoded=True,
        hint=rf"{_ENCODED_START}|(?:64|B64)[:=]|base64 -|kind: Secret",
    ),
)

# Where two rules cover the same text, the earlier one names it.
