"""XML for the labeling tools."""

import re
from xml.etree import ElementTree

from cleanlab_cs.errors import InputError, some

_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def require_xml_labels(labels: list[str]) -> None:
    if unfit := [label for label in labels if _NOT_XML.search(label)]:
        raise InputError(
            f"Classes {some(unfit)} hold control characters, which XML cannot carry. "
            "Rename them, or use nlclean review."
        )


def serialised(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
