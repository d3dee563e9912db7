"""A whole XML report as elements, for formats whose parts refer to each other."""

from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder

from flaketui.readers import xml_stream
from flaketui.readers.values import bounded


def parse(stream: BinaryIO, ignored: frozenset[str]) -> Element:
    """Tags lose their namespace, and those in `ignored` their text. Long text is cut."""
    builder, parser = TreeBuilder(), xml_stream.new_parser()
    texts: list[str] = []
    tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag.rpartition(":")[2])
        texts.append("")
        xml_stream.check_depth(len(tags))
        builder.start(tags[-1], attributes)

    def end(_: str) -> None:
        builder.end(tags.pop()).text = xml_stream.restore(texts.pop())

    def text(more: str) -> None:
        if tags[-1] not in ignored and not (more.isspace() and not texts[-1]):
            texts[-1] = bounded(texts[-1] + more)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
    xml_stream.feed(parser, stream)
    return builder.close()
