"""Attacks and commands in the text of a request. Patterns are of classes of attack, and never of products."""

from __future__ import annotations

import numpy as np

from streamdet.parsing import pl

_MAX_CHARACTERS = 2048
# Payloads are ASCII. A percent sign goes first, as often as it has itself been encoded.
_ESCAPES = {f"%{code:02x}": chr(code) for code in (0, 9, 10, 13, *range(32, 127))}
_ESCAPES |= {"+": " ", "%2b": " ", "%c0%ae": ".", "%c0%af": "/", "%u002e": ".", "%u002f": "/"}
_ENCODED_PERCENT = r"%(?:25)+"
# In what has none of these, no attack below can be written.
_WORTH_A_LOOK = r"""[%'"<;|`$({\\ +]|\.\.|://|=/"""

_PLAIN_COMMANDS = "whoami|uname|ifconfig|ipconfig|netstat|systeminfo|tasklist|hostname"
_WORD_COMMANDS = "id|ls|dir|pwd|ps|env"
# With an option, a path or an address after them.
_TOOLS = (
    "ls|dir|cat|type|cd|ps|rm|cp|mv|find|grep|head|tail|tar|df|chmod|wget|curl|nc|ncat|ping|nslookup|sudo"
    "|(?:ba|z)?sh|cmd|powershell|certutil|python[23]?|perl|php"
)
_COMMAND = (
    rf"(?:/[a-z/]*bin/)?(?:(?:{_PLAIN_COMMANDS})(?:$|[ ;&|`)])"
    rf"|(?:{_TOOLS})(?:\.exe)? +(?:-|/|\.|~|[a-z]:\\|https?:|[0-9]+\.)"
    r"|net1? +(?:user|localgroup|group|view)\b)"
)
SYSTEM_FILE = r"etc/+(?:passwd|shadow|hosts|group)\b|proc/self/|(?:win|boot|system)\.ini\b|web-inf/"
TRAVERSAL = r"\.\.;?[/\\]"
_CLASSES = {
    "command injection": (
        rf"(?:[;|`\n]|&&|\$\() *(?:{_COMMAND}|(?:{_WORD_COMMANDS})(?:$|[ ;`)])|(?:sleep|echo) )"
        r"|\$\{ifs\}|\(\) *\{ *[:_]"
    ),
    "code injection": (
        r"\$\{(?:jndi|[^}]*\$\{|[^}]*java\.)|[%$]\{ *\(?[#@]|[{]\{ *[0-9]+ *\*|<\?(?:php|=)|\b(?:php|expect|phar)://"
        r"|\b(?:eval|assert|system|passthru|shell_exec|base64_decode|getruntime)\(|__(?:class|import|globals)__"
    ),
    "SQL injection": (
        r"\bunion(?:[ (]|/\*.*?\*/)+(?:all(?: |/\*.*?\*/)+)?select\b|\binformation_schema\b|\bxp_cmdshell\b"
        r"|\b(?:(?:pg_)?sleep|benchmark|extractvalue|updatexml|load_file)\(|\bwaitfor +delay\b"
        r"""|['")0-9] *\b(?:or|and)\b[ (]*(?:['"]?\w+['"]? *[=<>] *['"(0-9]|select\b)"""
        r"""|['"0-9]\)* +order +by +[0-9]|'\)* *(?:--[ -]*|#)(?:$|&)|; *(?:drop|insert|select|exec) """
    ),
    "path traversal": rf"(?:{TRAVERSAL}.*){{2}}|[=/\\](?:{SYSTEM_FILE})",
    "script injection": r"<script\b|<[a-z]+[ /][^>]*\bon[a-z]+ *=|=javascript:",
}
_ANY = "|".join(f"(?:{pattern})" for pattern in _CLASSES.values())

_BASE64 = r"=((?:[A-Za-z0-9+/]|%2[BbFf]){7,})"
# A command may come as a list of words in JSON.
_JSON_MARKS = r'^\[ *"|" *\]$'


def decoded(text: pl.Series) -> pl.Series:
    """In lower case, without percent-encoding, single or repeated."""
    text = text.str.head(_MAX_CHARACTERS).str.to_lowercase().str.replace_all(_ENCODED_PERCENT, "%")
    for _ in range(2):  # the digits of an escape may be escaped too
        text = text.str.replace_many(_ESCAPES)
    return text


def attacks_in(text: pl.Series, *, worth_a_look: str = _WORTH_A_LOOK) -> pl.Series:
    """The class of attack in each, or null."""
    found = text.clear(len(text))
    if not len(at := text.str.contains(worth_a_look).arg_true()):
        return found
    plain = decoded(text.gather(at))
    if not (hit := plain.str.contains(_ANY)).any():
        return found
    tests = (pl.when(pl.first().str.contains(one)).then(pl.lit(name)) for name, one in _CLASSES.items())
    return found.scatter(at.filter(hit), plain.filter(hit).to_frame().select(pl.coalesce(tests)).to_series())


def commands_in(queries: pl.Series, among: np.ndarray) -> pl.Series:
    """The shell command that is a parameter's whole value, as it stands or in Base64; or null."""
    found = queries.clear(len(queries))
    if not len(at := np.flatnonzero(among)):
        return found
    queries = queries.gather(at).str.head(_MAX_CHARACTERS)
    texts = decoded(queries) + "&=" + _from_base64(queries)
    # A bare word such as `id` is as likely the name of a column, unless the parameter says what it is.
    pattern = rf"(?:=({_COMMAND}[^&]*)|(?:^|&)(?:c|cmd|command|exec)=((?:{_WORD_COMMANDS}))(?:$|&))"
    groups = texts.str.extract_groups(pattern).struct.unnest()
    return found.scatter(at, groups.select(pl.coalesce(pl.all())).to_series().str.strip_chars_end("&="))


def _from_base64(queries: pl.Series) -> pl.Series:
    """The first parameter that could be Base64, if it holds plain text."""
    coded = queries.str.extract(_BASE64).str.replace_many(["%2B", "%2b", "%2F", "%2f"], ["+", "+", "/", "/"])
    padded = (coded + "==").str.head((coded.str.len_bytes() + 3) // 4 * 4)
    data = padded.str.decode("base64", strict=False)
    is_text = data.bin.encode("hex").str.contains("^(?:[2-7].)+(?:0a)?$").fill_null(False)
    text = data.to_frame().select(pl.when(is_text).then(pl.first())).to_series().cast(pl.String)
    return (
        text.str.replace_all(_JSON_MARKS, "")
        .str.replace_all('", *"', " ")
        .str.strip_chars()
        .str.to_lowercase()
        .fill_null("")
    )
