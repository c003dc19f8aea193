"""Text that no caption may hold: credentials, codes, account numbers and the ways to reach a person.

A quotation that is wrongly left out costs little, and one that is wrongly kept is published. So every
pattern here errs toward leaving out.
"""

import re
from functools import cache

from unicap.model.text.sentences import FUNCTION_WORDS

_PHONE_REGIONS = ("GB", "DE", "FR", "IN", "AU", "JP")  # Besides North America, and numbers with a +.
_RECOVERY_RUN = 6  # So many of a wallet's words in a row are no sentence.

_PASSWORD = r"""pass\ ?(?:word|code|phrase|key|wd)|pwd
    |(?:api|access|private|licen[cs]e|product|security|network|wi-?fi|wpa2?|activation|recovery|shared|setup)
        [\ _-]?key
    |(?:wi-?fi|wlan)\ code
    |passwort|kennwort|mot\ de\ passe|contrase[nñ]a|senha|wachtwoord|has[lł]o|l[oö]senord|salasana|пароль"""
_AUTH = r"auth(?!or(?:s|ed|it\w+)?\b)[a-z]*+"
_CODE = rf"""(?:your|this|one.time|verification|security|access|log.?in|sign.in|confirmation|activation|backup
    |recovery|door|gate|alarm|entry|pin|sort|{_AUTH}|pairing|reset|gift|redeem|voucher)\ code"""
_CREDENTIAL = rf"{_PASSWORD}|secret|token|credential|(?-i:PIN|OTP|2FA|PSK|CV[VC]|TAN)"
_LABEL = re.compile(
    rf"""(?<![a-z])(?:{_CREDENTIAL}|{_CODE}|lock\ ?box|padlock
    |(?:recovery|seed|backup)\ (?:phrase|word)|mnemonic|iban|ssn|combination|these\ words|logins
    |wi-?fi|wlan|hotspot|gift\ ?card|voucher|verification|authenticator|alarm|(?:enter|type)\ th(?:is|ese)
    |security\ (?:question|answer)|maiden\ name
    |(?:account|card|serial|routing|phone|security|passport|insurance|ni|nhs|tax)\ (?:number|no|\#)
    |(?:home|street|shipping|billing|delivery|mailing|postal)\ address|(?:ship|deliver|bill)\w*\ to
    |[a-z]*(?:adresse|anschrift)|direcci[oó]n|indirizzo|endere[cç]o
    |^(?:address|pw|pin)$|^(?:address|code|key|pass|pw|pin|seed)(?=:))s?(?![a-z])
    |密码|密碼|验证码|パスワード|暗証番号""",
    re.IGNORECASE | re.VERBOSE,
)
_STATES = """incorrect wrong invalid required too weak strong expired expiring about now ready being set safe
    missing empty valid here below shown hidden sent case changed correct successfully""".split()
_TOPICS = """reset manager management recovery strength policy requirements settings change generator
    protection protected security hint field length hashing authentication entry confirmation rate""".split()
_NO_VALUE = "|".join([*_STATES, *_TOPICS, *filter(str.isalpha, FUNCTION_WORDS)])
_GIVEN = re.compile(  # "Password: ...", "DB_PASS=...", "the passphrase is ...", "mysql -p..."
    rf"""(?<![a-z])(?:{_CREDENTIAL}|pass|pw|(?:(?<=[_-])|(?<=[/|,]\ ))key|{_AUTH})(?![a-z])
        [\w\ "'-]{{0,24}}?
        (?:\ ?[:=：]\ ?|\ (?:is|ist|est|es)\ (?!(?:{_NO_VALUE})\b))\S*\w
    |^(?:\S+\ |\w+-)?(?:{_PASSWORD}|^pass(?=\ \S+$))\ (?!(?:{_NO_VALUE})\b)\w  # A row, read as one line.
    |(?:(?:{_PASSWORD})(?:\ [-–>→]+|'s)|\b(?:with|using|and)\ (?:the\ )?password
        |\b(?:changed|(?:i|we|ve)\ (?:re)?set)\ (?:\S+\ ){{1,2}}password\ to)\ (?!(?:{_NO_VALUE})\b)\w
    |(?:{_CODE}|\b(?-i:PIN|OTP|CV[VC]))\ (?:is\ )?\#?\d{{3}}|\d{{3}}\ is\ (?:\S+\ ){{0,3}}{_CODE}
    |\d{{3}}\ to\ (?:sign|log|verify|confirm|unlock)|\b(?:root|admin)\ ?[:/]\ ?[a-z]+\d
    |(?:密码|密碼|验证码|パスワード)[:：是为は]\ ?\S|--(?:password|token|secret|api-key)\ \S|\bbearer\ \S{{8}}
    |\b(?:mysql\w*|sshpass|login)\b.*\ -p\ ?\S|\ (?:-u|--user)\ \S+:\S
    |(?-i:^(?:export\ )?[A-Z\d]+_[A-Z\d_]+\ ?=\ ?\S)""",  # noqa: RUF001
    re.IGNORECASE | re.VERBOSE,
)
_CODE_WORD = re.compile(r"(?i)(?<![a-z])(?:c[oó]d(?:e|igo|ice)|pin|key|acc(?:oun)?t|card|ending)\b|code\b")
_VALUE = re.compile(  # What may be secret once something says that there is a secret.
    r"(?<![\d:.,$€£])(?!(?:19|20)\d\d\b(?![ -]\d))\d(?:[ -]?\d){3}|\b[A-Z\d]{4}-[A-Z\d]{4}\b"
    r"|(?<!\S)(?=\S*[A-Za-z])(?=\S*\d)\S{6,}"
)
_E_MAIL = re.compile(r"[\w.+-] ?@ ?[\w-]+ ?\.[a-zA-Z]|\w@\w|\w at \w+ dot \w")
_LONG_NUMBER = re.compile(r"(?<![\d.,])\d(?:[ -]?\d){7}|[*•xX·]{4} ?\d{4}")
_YEAR = r"(?:1[5-9]|20)\d\d"
_DATES = re.compile(rf"\b(?:{_YEAR}(?:(?:[ -]{_YEAR})+|(?:-\d\d?){{1,2}})|\d\d-\d\d-{_YEAR})\b(?!-| \d{{4}})")
_RANDOM = re.compile(
    r"""(?<!\S)(?=\S{8})\S*?(?:
        (?:[A-Za-z]\d+[A-Za-z]+\d|\d[A-Za-z]+\d+[A-Za-z])  # Letters and digits take turns.
        |[A-Za-z][-_.]?\d{3,}[-_.]?[A-Za-z]{3}  # A number between words.
        |[A-Za-z]\S*(?:\d[!#$&*^]|[!#$&*^]\d)|\d\S*[A-Za-z][!#$&*^]
        |(?:[a-z]{1,2}[A-Z]{1,3}){4})
    |^(?=.*[A-Z]\ ?\d+[A-Z]|[^AEIOU\d]+$)[A-Z\d]{4}(?:[ -]?[A-Z\d]{4})+$  # A code in groups.
    |^(?=.*\b[^aeiouy ]{4}\b)(?=.*[a-z])[a-z\d]{4}(?:\ [a-z\d]{4}){3,}$
    |\b(?:[A-Z\d]{4}(?:-[A-Z\d]{4}){2}|[A-Z\d]{5}(?:-[A-Z\d]{5}){2})\b""",
    re.VERBOSE,
)
_STREETS = """street st road rd avenue ave lane ln drive dr boulevard blvd way court ct place pl terrace close
    crescent gardens grove square circle parkway highway trail row mews walk hill loop view park rise"""
_ADDRESS = re.compile(
    rf"""\b\d{{1,5}}[a-z]?,?(?:\ (?!(?:to|the|of|a|in|on|for|and)\ )
        (?:[a-z][\w'.-]*|\d+(?:st|nd|rd|th))){{1,3}}?
        \ (?:{"|".join(_STREETS.split())})\b(?!\ (?-i:[a-z]{{4}}))
    |\b(?:at|to|is|on)\ \d{{1,5}}[a-z]?(?:\ [a-z][\w'.-]*){{1,2}}\ (?:street|road|avenue|lane|drive)\b
    |\b\d{{1,5}}\ broadway\b
    |(?:stra(?:ß|ss|b)e|str\.|weg|gasse|platz|allee|straat|laan|gracht|gatan|v[aä]gen|veien|vej|katu)\ \d
    |\b\d{{1,4}}(?:\ bis)?,?\ (?:rue|avenue|av\.|boulevard|bd|chemin|impasse|all[ée]e|quai|place\ d\w*)\ \w
    |(?-i:\b(?:Calle|Avenida|Rua|Via|Viale|Piazza|Corso|Plaza|[Uu]l\.)(?:\ [^\W\d]+){{1,4}},?\ \d)
    |\bp\.?\ ?o\.?\ box\b|\b(?:apt|apartment|flat|suite)\.?\ \#?\d|丁目|〒|[路街]\d+号
    |(?-i:\b[A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z]{{2}}\b|\b[A-Z]\d[A-Z]\ \d[A-Z]\d\b
        |\w,?\ [A-Z]{{2}}\ \d{{5}}\b|(?:^|\d,\ )(?!\d\d000)\d{{5}}\ [A-Z][^\W\d]+$)""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN_TOGETHER = re.compile(r"(?i)^(address|phone|pass(?:word|code|phrase))(?!less|es\b|s\b)(?=\w)")
_MISREAD = re.compile(r"(?<=[A-Za-z])0(?=[A-Za-z])")  # "PASSW0RD"


def holds_secret(text: str) -> bool:
    """By itself, with nothing known of what stands beside it."""
    text = _RUN_TOGETHER.sub(r"\1 ", text)  # The reader may lose the space after a label.
    plain = _MISREAD.sub("O", text)
    return bool(
        _GIVEN.search(plain)
        or ((names_secret(text) or _CODE_WORD.search(plain)) and may_be_value(text))
        or any(pattern.search(text) for pattern in (_E_MAIL, _RANDOM, _ADDRESS, *_providers_patterns()))
        or _holds_number(_DATES.sub("", text))
        or _holds_recovery_words(text)
    )


def names_secret(text: str) -> bool:
    """As the label "Password" does, or the heading "Your recovery words"."""
    return bool(_LABEL.search(_MISREAD.sub("O", text)))


def may_be_value(text: str) -> bool:
    """Whether it holds a number of four digits that is no year, or a word with a digit."""
    return bool(_VALUE.search(text))


def is_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def is_recovery_word(word: str) -> bool:
    """Of the 2,048 that a wallet's key is written in (BIP 39)."""
    return word.lower() in _recovery_words()


def _holds_recovery_words(text: str) -> bool:
    run = "".join("x" if is_recovery_word(word) else " " for word in re.findall(r"[^\W\d]+", text))
    return "x" * _RECOVERY_RUN in run


def _holds_number(text: str) -> bool:
    """That of an account, a card or a phone."""
    if sum(map(str.isdigit, text)) < 4:
        return False
    from phonenumbers import Leniency, PhoneNumberMatcher

    asked = [("US", Leniency.POSSIBLE), *((region, Leniency.VALID) for region in _PHONE_REGIONS)]
    return bool(_LONG_NUMBER.search(text)) or any(PhoneNumberMatcher(text, *one).has_next() for one in asked)


@cache
def _providers_patterns() -> tuple[re.Pattern[str], ...]:
    """The keys of AWS, GitHub, Stripe and the like. Only the patterns are taken, so no key is ever tried."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    plugins = get_mapping_from_secret_type_to_class().values()  # type: ignore[var-annotated]
    return tuple(pattern for plugin in plugins for pattern in getattr(plugin, "denylist", ()))


@cache
def _recovery_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)
