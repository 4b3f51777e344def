"""Telling a secret from the code, references, placeholders and wording that stand where secrets do.

A rule's check gets a value and the text just before it. Patterns are compiled on first use.
"""

import re

from recall.privacy import secret_names
from recall.privacy.secret_names import Kind

_REFERENCE = (
    rb"\$[{(]|\$[A-Za-z_:]+$|\$[A-Z_][A-Z0-9_]*\b|\$\d$|\$[a-z_]\w*(?:->|[\[.])|\*\*|%[sdvq(]|%\w+%"
    rb"|[#%]\{|\.\.\.|\xe2|<.*>|\{.*\}|\[.*\]|\(.*\)$"
    rb"|[<{\[(]+[A-Za-z_ .:-]*$|\{[{%]|<[%<?]|ENC[(\[]"
    rb"|[~.]*/(?:[a-z._-]+\d*|Users)(?:/[\w./-]*)?$|[~.]+/|[a-z][a-z\d+]*://|env[:(.]"
    rb"|process\.env|os\.|@[A-Za-z.]+[(:/]"
    rb"|(?:file|vault|classpath):|![A-Za-z]+(?: |$)"
)
_IN_BRACKETS = rb"[(\[{<](?:[A-Z][a-z]+\d\d+!?|(?=.*\d)(?=.*[A-Z])\w+[!@#%&*][\w!@#%&*]*)[)\]}>]"
_STAND_IN = (
    rb"(?i)\$\{|\{\{|\.\.\.|xxx|\*\*\*|redacted|placeholder|(?:change|replace)[-_ ]?(?:me|this|it)"
    rb"|^(?:your|example|dummy|fake|mock|sample|replace|insert|enter)(?:\b|_)|[-_ ]here$"
)
_PLAIN_WORDS = frozenset(
    b"password passwd pass pwd pw secret token key string str text value true false null none nil "
    b"undefined required optional hidden empty test testing user username admin root guest "
    b"postgres mysql redis foo bar baz current new old input field number boolean".split()
)
# Words that describe a password, or a form's field, rather than being one.
_WORDING = (
    rb"(?i)(?:\w{3,}(?:ed|ing|[ts]ion|ment|[ai]ble|less|ness|ive|ous|ory|ally)|(?:in)?(?:valid"
    rb"|correct|secure|active)|wrong|strong|weak|short|blank|unknown|unset|default|random|unique"
    rb"|different|present|absent|plain(?:text)?|cleartext|[bs]crypt|varchar|integer|object|bytes"
    rb"|always|never|prompt|confirm|change|forgot|reset|login|email|error|success|failure|example"
    rb"|sometimes|private|public|include|bearer|keyring|keychain|credentials?|config|settings"
    rb"|read|write|only|external|internal|auto(?:matic)?|manual|mdi|options|params|result"
    rb"|answer|the|an?|is|are|be|to|of|or|and|not|no|must|should|cannot"
    rb"|please|your|at|for|with|too|least|characters|lock|eye|icon|auth|form|errors|fields?"
    rb"|muss|darf|ist|nicht|debe|doit|est|deve|erforderlich|obligatoire|obligatori[ao]|requis)"
)
# Versions, validation rules, addresses, resources, colours, quantities, dates, files, algorithms.
_ORDINARY = (
    rb"(?:[\^~<>=v ]*\d+(?:\.[\dx*]+)+(?:[-+][\w.]+)?[ ,|<>=\d.^]*"
    rb"|[\^~<>=]+ ?\d+|(?:workspace|npm|github):.*"
    rb"|(?:text|bg|border|col|icon|fa|mdi|btn|input|field)-[a-z\d-]+|[mpwh][a-z]?-(?:input-)?\d\d?"
    rb"|[a-z]+:\d{1,3}"
    rb"|[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[^|]+)?)+|(?:min|max|size|between|same|regex|len)[:=].*"
    rb"|(?:min|max)[-_]?[Ll]en(?:gth)?\W?\d+|1[Pp]assword\b.*|(?:input|field|value|arg|str"
    rb"|text)\d|[a-z]+\(\d+\)"
    rb"|0x[0-9a-fA-F]{40}|[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+|(?:arn|urn|sha-?\d+):.*|sha\d+-.{20,}"
    rb"|[a-z][a-z\d_-]*(?:/[a-z\d_.-]+){2,}|[a-z_-]+/[a-z_.-]+\d?|[A-Z]:\\.*|\^.*[$\]}+*]"
    rb"|#[0-9a-fA-F]{3,8}|(?:--|[#.$])[a-z]+(?:[-.][a-z\d]+)+|[#.][a-z]+|[a-z]*\[[\w-]+[=\]].*"
    rb"|(?:rgba?|hsla?|var)\(.*|[\d.,]+(?:%|[-+]?[a-z]{1,3}|-[a-z-]+)|\d+[/-]\d+|(?i:bug|issue"
    rb"|pr|)#\d+|\d{4}-\d\d-\d\d.*"
    rb"|.*aws4_request"
    rb"|[a-z][A-Za-z_-]*(?:\.[A-Za-z_-]+\d{0,4}){2,}(?:\.\d+)?|[a-z]+(?:\.[a-z]+)+\.\d+"
    rb"|[\w./-]+\.(?:txt|json|ya?ml|toml|env|pem|key|p12|md|html|php|py|[jt]sx?|go|rs|rb|sh)"
    rb"(?::\d+)*"
    rb"|(?i:(?:sha|md|aes|utf|base|argon|pbkdf|oauth|rsa|ed|[hre]s|u?int|scram-sha|ipv|x)-?\d+"
    rb"(?:id|[-_][a-z][\w-]*)?|[a-z]+_sha\d+\w*)|\$(?:2[aby]|argon2\w*|[156y]|pbkdf2[\w-]*)\$.*)"
)
_CODE = (
    rb"[!&*]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+[!?]?(?:[(\[<].*)?"
    rb"|[!&*]?[A-Za-z_]+\d{0,3}!?[(\[<{](?:.*[)\]>}]|[\w.]*)|(?i:pass|pw)[a-z_]*\d|=.*"
    rb"|[A-Za-z_]\w*\([a-z_]{2}[\w.,()\[\]]*[()\[\]]|[a-z_]\w*[(\[]|\w+[a-z]{2}\(|[A-Z]\w+(?:\|[A-Z]\w+)+"
    rb"|![01](?:\W.*)?|(?:\[\]|\{\}|\(\)).*|.*(?:\)[;{]|=>|\)\.[a-z]+\().*"
    rb"|[&*:][a-z_-]+\d?|[A-Za-z_]+[!?]|[\w.]*(?:Key|Token|Secret|Credential|Array)[A-Za-z]*"
)
_LABEL = rb"(?<!com)pass(?!ion)|pwd|token|(?<![md]on|tur|[hj]oc|mic|his)key"  # not `monkey`
_PIECE = rb"(?:[a-z]+(?:\d{1,3}[a-z]?)?|\d+[a-z]?)"
UUID = rb"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"

_SECRET_FILE = (
    r"(?i)(?:^|/)(?:(?:run/)?\.?secrets/[\w-]+(?:\.txt)?|[\w.-]+\.(?:key|secret|token|pass|pw)"
    r"|(?:[\w.-]*[._-])?(?:token|secret|passw(?:or)?d|pass|api_?key|key)(?:\.txt)?)$"
)
_PRINTS = (
    r"openssl rand |pwgen\b|gh auth token|(?:\S*rails|rake) secret$|wg gen(?:key|psk)|op read "
    r"|gcloud .*(?:print-\w+-token|secrets versions access)|aws ecr get-login-password"
    r"|(?:heroku auth:|fly(?:ctl)? auth |kubectl create )token|security find-\w+-password.* -w"
    r"|(?:go)?pass show |bw get password|secret-tool lookup|vault (?:print token|.*-field[= ])"
    r"|kubectl .*get secrets? .*(?:jsonpath|template)\W+\.data"
    r"|az keyvault secret show.*--query value"
    r"|aws .*--query \W?(?:SecretString|Parameter\.Value)|az .*--query accessToken"
    r"|(?:python|node|ruby|php)\S* .*(?:token_(?:hex|urlsafe)|random_?[bB]ytes|SecureRandom\.hex"
    r"|generate_key|get_random_secret_key)|(?:head|tr|cat|dd) .*/dev/u?random"
)
_PRINTS_NAME = (
    r"""(?:printenv |echo (?:-n )?"?\$\{?(?:env:)?|terraform output (?:-\w+ )*|jq -r \W*"""
    r"|.*(?:config[: ]get|configure get|secrets get) )([\w.:/-]+)"
)


def prints_secret(command_or_path: str) -> bool:
    """Whether the command's output, or the file's text, is a secret that has no label."""
    if re.fullmatch(r"(?:[/~][^\n]*/)?\S{1,300}", command_or_path) and _holds(command_or_path):
        return True
    for pipeline in re.split(r"&&|\|\||\n|; (?=[\w-]+ )", command_or_path[:4000]):
        if re.search(r"(?<![2=-])>(?!&)|\| *(?:wc|pbcopy|\w+sum|docker)\b", pipeline):
            continue  # the value goes elsewhere
        for part in pipeline.split("|"):
            command = re.sub(
                r"^(?:[\s(]|sudo |\w+=[^\s$]* |\w+ exec (?:-\S+ )*\S+ (?:-- )?)*", "", part
            )
            command = command.strip()
            named = re.match(_PRINTS_NAME, command)
            is_shown = re.match(r"(?:cat|head|tail|bat|less|type) ", command)
            if (
                re.match(_PRINTS, command)
                or (named and named[1] != "PWD" and secret_names.meaning(named[1].encode())[0])
                or (is_shown and any(_holds(word.strip("\"'")) for word in command.split()[1:]))
            ):
                return True
    return False


def _holds(path: str) -> bool:
    name = "/".join(path[-300:].split("/")[-2:])
    is_public = re.search(r"(?i)pub(?:lic)?[._-]|cache|^etc/passwd$", name)
    return bool(re.search(_SECRET_FILE, name)) and not is_public


def looks_random(value: bytes) -> bool:
    """Whether it changes between letters, capitals and digits more often than words do."""
    pieces = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return len(pieces) >= 3 and sum(map(len, pieces)) < 3.2 * len(pieces) and _has_digit(value)


def is_typed_password(value: bytes, _: bytes = b"") -> bool:
    """For places where nothing but a password can stand."""
    return not (
        len(value) < 3
        or value.lower() in _PLAIN_WORDS
        or b"[REDACTED" in value
        or (re.match(_REFERENCE, value) and not re.fullmatch(_IN_BRACKETS, value))
        or (re.search(_STAND_IN, value) and not looks_random(value))
        or re.fullmatch(rb"[A-Z]+(?:_[A-Z]+)+|\W+", value)
    )


def is_argument(value: bytes, _: bytes = b"") -> bool:
    """For a command's argument, where an option or the rest of a sentence can stand instead."""
    is_other = value.startswith(b"-") or re.fullmatch(
        _WORDING + rb"|flag|option|[\d.]+:[\d:]+", value
    )
    return is_typed_password(value) and not is_other


def is_url_password(value: bytes, _: bytes) -> bool:
    return is_typed_password(value) and not re.match(rb"(?i)\w*port/", value)


def is_bearer_token(value: bytes, before: bytes) -> bool:
    if not is_typed_password(value):
        return False
    if before.lower().endswith(b"basic "):  # some services take a key in place of a login
        return is_random_key(value)
    if re.search(rb"(?i)authorization\W+bearer $", before) and len(value) >= 20:
        return not value.lower().startswith((b"access", b"token", b"api"))
    return (len(value) >= 24 and value.isalnum()) or (_is_generated(value) and not is_code(value))


def is_random_key(value: bytes, _: bytes = b"") -> bool:
    return len(value) >= 20 and _is_generated(value) and is_typed_password(value)


def is_clear_password(value: bytes, _: bytes = b"") -> bool:
    return is_unmistakable(Kind.PASSWORD, value)


def is_code(value: bytes) -> bool:
    """For a value without quotes. Digits can make `sha256(raw)` or `form.pw1` look like secrets."""
    is_minified = re.search(rb"^![01]\W|^\[\]|^\{\}|\)[;{]|[,;]\w+[:=(]|\(\)\.", value)
    is_long_and_random = len(value) >= 24 and looks_random(value) and not is_minified
    return bool(re.fullmatch(_CODE, value)) and not is_long_and_random


def is_unmistakable(kind: Kind, value: bytes) -> bool:
    """Whether the value looks like its kind, and so counts even where words could stand."""
    if len(value) < 6 or re.search(rb"\s", value) or not _may_be_secret(value):
        return False
    if kind is Kind.PASSWORD:
        has_letter = value.lower() != value.upper()
        is_mixed = re.search(rb"\d|\w[!@#$%^&*]+\w", value) or _is_generated(value)
        return has_letter and bool(is_mixed)
    if kind is Kind.KEY:
        is_address = _has_words(value) or re.search(rb"[/:_-](?:%b|[0-9a-f]{40})" % UUID, value)
        return len(value) >= 16 and _is_generated(value) and not is_address
    is_password = _has_digit(value) and re.fullmatch(rb"[A-Za-z\d]+[!@#$%&*][\w!@#$%&*]*", value)
    return _is_generated(value) or bool(is_password)


def is_striking(kind: Kind, value: bytes) -> bool:
    """Whether it looks so much like its kind that a name anywhere near is enough."""
    if kind is Kind.PASSWORD:
        shapes = (
            rb"[A-Za-z]{4,}\d{2,}[!@#$%&*_]\w{0,3}|[A-Z][a-z]{3,}[!@]\d+|[A-Z][a-z]{4,}\d{3,4}"
            rb"|(?=.*[a-z])(?=.*[A-Z])(?=.*\d[A-Za-z])(?=.*\w[!@#$%*])[\w!@#$%^&*;-]{10,40}"
        )
        return bool(re.fullmatch(shapes, value)) and _may_be_secret(value)
    # Ids have prefixes, like `req_`; public SSH keys and pictures have beginnings of their own.
    is_other = re.match(rb"[a-z]+_|AAAA|iVBOR|/9j/|MII|0x", value) or _has_words(value)
    is_mixed = min(len(re.findall(rb"[a-z]+", value)), len(re.findall(rb"[A-Z]+", value))) > 3
    is_random = 20 <= len(value) <= 200 and is_mixed and looks_random(value)
    return is_random and not is_other and _may_be_secret(value)


def is_chosen(kind: Kind, name: bytes, value: bytes) -> bool:
    """For words or digits in a place that clearly assigns them: not a label, message or name."""
    if kind is Kind.KEY or len(value) > 200 or not value.isascii() or not _may_be_secret(value):
        return False
    if value.isdigit():
        return len(value) >= (4 if kind is Kind.PASSWORD else 12)
    if len(value) < (6 if kind is Kind.PASSWORD else 8) or re.search(rb"^\W|[\s:]$", value):
        return False
    plain = secret_names.words(value)
    parts = plain.split(b"_")
    label = secret_names.words(name)
    if plain in label or (b"_" in label and plain.endswith(label) and not name.isupper()):
        return False
    if b"secret" in plain and b" " not in value:  # like `SuperSecretPassword`
        return True
    is_label = re.search(_LABEL, plain) or secret_names.meaning(value)[0] is Kind.PASSWORD
    if is_label and not _has_digit(value):
        return False
    if b" " in value and name.isupper() and re.search(rb"(?:PASS[A-Z]*|MNEMONIC|SECRET)$", name):
        return not re.match(rb"[A-Z][a-z]* ", value)
    if b" " in value and (len(parts) < 3 or not re.fullmatch(rb"[a-z\d ]+", value)):
        return False
    wording = [part for part in parts if re.fullmatch(_WORDING, part)]
    if name.isupper() and b" " not in value:
        return len(wording) < len(parts)
    if len(parts) >= 4 and len(wording) == 1 and min(map(len, parts)) > 4:  # a passphrase
        return True
    return not wording and not re.fullmatch(rb"[A-Z][a-z]{,10}", value)


def _may_be_secret(value: bytes) -> bool:
    return is_typed_password(value) and not re.fullmatch(_ORDINARY, value)


def _is_generated(value: bytes) -> bool:
    if len(value) < 12 or not value.isascii() or value.lower() == value.upper():
        return False
    if len(set(value)) < 7:
        return False
    if re.fullmatch(UUID, value) or re.search(rb"[0-9a-f]{20}|^[A-Z2-7]{16,}=*$", value):
        return True
    if re.fullmatch(rb"/?%b(?:[_.:/-]+%b)+" % (_PIECE, _PIECE), value.lower()):
        return _has_mixed_case(value)  # words and numbers, like `my-app-tls-2024`
    is_name = re.fullmatch(rb"(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,5}(?![a-z]))\d{0,3})++", value)
    return _has_mixed_case(value) or looks_random(value) or (_has_digit(value) and not is_name)


def _has_mixed_case(value: bytes) -> bool:
    pieces = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+", value)
    is_mixed = len(re.findall(rb"[a-z][A-Z]", value)) >= 3
    return is_mixed and len(pieces) >= 7 and sum(map(len, pieces)) < 3 * len(pieces)


def _has_words(value: bytes) -> bool:
    """Like `linux-node20-9f3c71e0` or `uploads/a81f.png`, where a key is an address."""
    return len(re.findall(rb"(?:^|(?<=[/:_.-]))[A-Z]?[a-z]{3,}\d{0,2}(?:[/:_.-]|$)", value)) > 1


def _has_digit(value: bytes) -> bool:
    return bool(re.search(rb"\d", value))
