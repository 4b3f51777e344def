"""What a name, or a label in some language, says about the value that it stands before."""

import re
from enum import Enum, auto
from functools import lru_cache


class Kind(Enum):
    PASSWORD = auto()  # chosen by a person, so it can look like anything
    SECRET = auto()  # usually generated, but it can be words
    TOKEN = auto()  # generated; the name is also used for harmless words
    KEY = auto()  # often harmless, so only a long random value counts


def _spellings(labels: str) -> str:
    """Patterns work on bytes, where only ASCII letters have a case."""
    cased = (way(label) for label in labels.split("|") for way in (str, str.capitalize, str.upper))
    return "|".join(dict.fromkeys(c.lower() if c.isascii() else c for c in cased))


_FOREIGN_PASSWORD = _spellings(
    "passwort|kennwort|contraseña|contrasena|clave|mot de passe|mot_de_passe|motdepasse|mdp|senha"
    "|palavra-passe|wachtwoord|hasło|haslo|heslo|jelszó|lösenord|passord|adgangskode|salasana"
    "|şifre|sifre|parola|kata sandi|mật khẩu|пароль|парола|κωδικός|密码|密碼|口令|パスワード"
    "|비밀번호|비번|암호|كلمة المرور|كلمة السر|رمز عبور|סיסמה|पासवर्ड|รหัสผ่าน"
)
_FOREIGN_KEY = _spellings(
    "schlüssel|clé|chave|chiave|sleutel|klucz|jeton|secreto|segredo|ключ|токен|секрет"
    "|密钥|秘钥|密鑰|金鑰|令牌|キー|トークン|シークレット|토큰|시크릿| 키"
)
# What stands before `pass` or `pw` without a gap, as in `bindpw`.
_OWNER = "db|store|key|require|ssh|admin|user|root|smtp|mail|ftp|sql|bind|control|wifi|proxy"
PASSWORD_LABEL = (
    rf"(?:(?i:pass(?:w(?:or)?d|phrase|code)|pwd|psk|[_.-]pass|(?:{_OWNER})p(?:ass|w)|(?:\b|_)pw"
    rf"|_pin\b|mnemonic|seed.phrase|{_FOREIGN_PASSWORD})|[a-z]P(?:ass|w))"
)
KEY_LABEL = (
    rf"(?i:secret|token|key|auth|cred(?:ential)?|salt|pepper|_pat|n_iv|session_?id"
    rf"|sonar\.login|{_FOREIGN_KEY})"
)

_PASSWORDS = (
    rb"\w*pass(?:w(?:or)?d|phrase|code)|(?:%b)?(?:pass|pwd?)|psk|masterauth"
    rb"|(?:admin|card|user|sim|device)_pin|mnemonic|seed_phrase" % _OWNER.encode()
)
_SECRETS = (
    rb"(?:api|secret|access|private|signing|encryption|master|account|auth|license|shared|hmac"
    rb"|jwt|subscription)_?keys?|[a-z]+_?secret|secret_key_base|d?sonar_login"
)
_TOKENS = rb"[a-z]*(?:token|secret)s?|cred(?:ential)?s?"
_KEYS = rb"[a-z]*keys?|o?auth|salt|pepper|pat|sessionid|encryption_iv"
# After the label, these make it the name of something about a secret.
_ABOUT = (
    rb"(?:^|_)(?:ur[il]|file(?:name)?|path|dir|name|id|arn|ref|len(?:gth)?|min|max|size|count|limit"
    rb"|ttl|expir\w+|timeout|age|at|time|date|type|kind|header|field|label|hint|prompt|text|title"
    rb"|placeholder|message|msg|error|regex|pattern|policy|rule|hash(?:er|ed)?|digest|sha\d*"
    rb"|checksum|fingerprint|algo(?:rithm)?|encod(?:er|ing)|method|mode|format|prefix|suffix"
    rb"|env|var"
    rb"|version|address|addr|mint|contract|endpoint|host|port|sock|domain|user(?:name)?|email|class"
    rb"|icon|input|selector|colou?r|stdin|command|cmd|provider|issuer|audience|scope|region|bucket"
    rb"|alias|index|code|char|usage|vault|store|ring|pair|model|backend|manager|strategy|source"
    rb"|strength|level|status|state"
    rb"|symbol|program|account)s?(?:_|$)"
)
_HARMLESS = (
    rb"(?:^|_)(?:page|next|continuation|sync|cursor|pagination|pub(?:lic)?|publishable|site|cache"
    rb"|idempotency|gpg|host|partition|sort|row|object|s3|storage|foreign|dedupe?|lock|trace|design"
    rb"|color|cancel(?:lation)?|client_request|change|[be]os|pad|unk|hot|routing|query|translation"
    rb"|recv)_?(?:token|key|key_?token)s?$|(?:^|_)(?:tls|ssl|cert|existing|pull)_secrets?$|^old_?pwd$"
    rb"|^next_.*token$|(?:^|_)public_key|^(?:use|is|has|max|min|num|show|hide|enable"
    rb"|allow|skip|forgot|hashed)_"
)
_STAGE = (
    rb"(?:_(?:prod|production|staging|dev|test|live|local|old|new|admin|root|read_?only|r[ow]"
    rb"|value|plain|b64|base64|hex|v?\d+))+$"
)


def words(name: bytes) -> bytes:
    """`dbPassword2` as `db_password_2`."""
    return b"_".join(re.findall(rb"[Ss]3|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()


@lru_cache(maxsize=4096)
def meaning(name: bytes) -> tuple[Kind | None, bool]:
    """What kind of secret it names, and whether an unknown word after the label leaves doubt."""
    if re.search(rf"(?i)(?:{_FOREIGN_PASSWORD})(?![a-z])".encode(), name):
        return Kind.PASSWORD, False
    if re.search(rf"(?i)(?:{_FOREIGN_KEY})$".encode(), name):
        return Kind.TOKEN, True
    plain = re.sub(_STAGE, b"", words(name))
    if re.search(_HARMLESS, plain):
        return None, False
    for kind, label in zip(Kind, (_PASSWORDS, _SECRETS, _TOKENS, _KEYS), strict=True):
        if found := re.fullmatch(rb"(?:.*_)?(?:%b)(_.*)?" % label, plain):
            rest = found[1] or b""
            return (None if re.search(_ABOUT, rest) else kind), bool(rest)
    return None, False


def is_about(name: bytes) -> bool:
    """Like `client_id` or `PUBLIC_KEY`: it names something other than a secret."""
    others = rb"|public|(?:^|_)(?:nonce|sid|sig|signature|integrity)$"
    return bool(re.search(_ABOUT + b"|" + _HARMLESS + others, words(name)))
