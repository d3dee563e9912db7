"""Feeds XML to expat in chunks, tolerating the illegal characters that real reports contain."""

import codecs
import io
import json
import re
from typing import BinaryIO
from xml.parsers import expat

from flaketui.errors import ReportError

MAX_DEPTH = 200
MAX_TAG_BYTES = 32 * 2**20
_CHUNK = 2**20

# Unicode noncharacters are legal in XML and absent from real text, so they substitute for
# undecodable bytes, ESC and BEL during parsing.
UNDECODABLE = "\ufdd0"
_ESCAPE = "\ufdd1"
_STAND_INS = {0x1B: _ESCAPE, 0x07: "\ufdd2"}
_RESTORED = str.maketrans({UNDECODABLE: "\ufffd", _ESCAPE: "\x1b", "\ufdd2": "\x07"})

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,6})|([0-9]{1,7}));")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!(?i:utf-?16))([\w.-]+)""")
_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)",
    re.DOTALL,
)
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def root_element(head: str) -> str | None:
    match = _ROOT.match(head)
    return match[1] if match else None


def restore(text: str) -> str:
    """Puts back the substituted characters, so that whole escape sequences can be stripped."""
    return text if text.isascii() else text.translate(_RESTORED)


def name_in(text: str) -> str:
    """A name is hashed into an id, so one that could not be decoded is refused."""
    if UNDECODABLE in text:
        raise ReportError(
            f"the name {restore(text)!r} is not in the file's stated encoding: save it as UTF-8"
        )
    return restore(text).strip()


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ReportError(f"its elements nest over {MAX_DEPTH} deep, which no test runner does")


def new_parser() -> expat.XMLParserType:
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.EntityDeclHandler = _refuse_entity
    return parser


def feed(parser: expat.XMLParserType, stream: BinaryIO) -> None:
    text = io.TextIOWrapper(stream, _encoding(stream), "surrogateescape", newline="")
    fed = 0
    try:
        chunk = text.read(_CHUNK).lstrip()
        # Drop the declaration: the text is already decoded, so its encoding no longer applies.
        if declaration := re.match(r"<\?xml\s[^>]*>", chunk):
            chunk = f" {chunk[declaration.end() :]}"
        while True:
            while "&" in chunk[-10:] and (rest := text.read(10)):  # finish a reference
                chunk += rest
                if len(chunk) > _CHUNK + 1000:
                    break
            data, chunk = _legal(chunk), text.read(_CHUNK)
            # expat goes over every piece but the last a second time, to count its lines.
            parser.Parse(data, not chunk)
            if not chunk:
                return
            fed += len(data)
            if fed - parser.CurrentByteIndex > MAX_TAG_BYTES:
                raise ReportError(
                    f"one tag is over {MAX_TAG_BYTES // 2**20} MB: shorten the runner's messages"
                )
    except UnicodeError:
        raise ReportError(f"the text is not valid {text.encoding}: get a complete copy") from None
    except expat.ExpatError as error:
        if error.code in _CUT_OFF:
            raise ReportError(
                f"the XML is cut off at line {error.lineno}: get a complete copy, "
                "or run the tests again"
            ) from None
        raise ReportError(
            f"the XML is not well-formed at line {error.lineno}, column {error.offset + 1} "
            f"({expat.ErrorString(error.code)}): correct the file, or run the tests again"
        ) from None
    finally:
        text.detach()


def _encoding(stream: BinaryIO) -> str:
    """XML's own rule: the byte order mark, else the declaration, else UTF-8."""
    start = stream.read(200)
    stream.seek(0)
    declared = _DECLARED_ENCODING.match(start)
    name = declared[1].decode() if declared else json.detect_encoding(start)
    try:
        b"".decode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ReportError(f"its encoding, {name}, is unknown: save it as UTF-8") from None


def _legal(chunk: str) -> bytes:
    if "&#" in chunk:
        chunk = _REFERENCE.sub(_legal_reference, chunk)
    if chunk.isascii():
        data = chunk.encode()
        if len(data.translate(None, _CONTROL_BYTES)) == len(data):
            return data
    return _ILLEGAL.sub(lambda match: _stand_in(ord(match[0])), chunk).encode()


def _legal_reference(match: re.Match[str]) -> str:
    code = int(match[1], 16) if match[1] else int(match[2])
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return "\ufffd"
    return _stand_in(code) if _ILLEGAL.match(chr(code)) else match[0]


def _stand_in(code: int) -> str:
    return UNDECODABLE if 0xD800 <= code <= 0xDFFF else _STAND_INS.get(code, "")


def _refuse_entity(*_: object) -> None:
    raise ReportError("it declares XML entities, which no test runner does: remove its DOCTYPE")
