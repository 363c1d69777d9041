"""Every `--method`: a way to select clean labels, and at most one generative term.

Nothing here loads torch, so the command line can list them. `parts.py` has what the names mean.
"""

from typing import NamedTuple


class Method(NamedTuple):
    selection: str
    term: str | None = None
    strong_view: bool = False  # each image's second view is strongly augmented

    def with_parts(self, selection: str | None, strong_view: bool | None) -> "Method":
        """A recipe may swap either, as in InstanceGM without DivideMix."""
        selection = selection or self.selection
        if strong_view is None:
            strong_view = self.term == "cs-isolate" and selection == "dividemix"
        return Method(selection, self.term, strong_view)


METHODS = {
    "cs-isolate-dm": Method("dividemix", "cs-isolate", strong_view=True),
    "instancegm": Method("dividemix", "instancegm"),
    "cs-isolate-co": Method("coteaching", "cs-isolate"),
    "cs-isolate-me": Method("me-momentum", "cs-isolate"),
    "dividemix": Method("dividemix"),
    "coteaching": Method("coteaching"),
    "me-momentum": Method("me-momentum"),
    "ce": Method("ce"),
}
DEFAULT_METHOD = "cs-isolate-dm"
