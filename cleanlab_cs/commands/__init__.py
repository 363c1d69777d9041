"""The command line: parse, call the API, print. The only place that knows a terminal."""

import errno
import gc
import os
from typing import Annotated

import typer

from cleanlab_cs import __version__
from cleanlab_cs.commands import audit, clean, compare, evaluation, export, options, review
from cleanlab_cs.commands.terminal import fail
from cleanlab_cs.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(clean.clean, audit.check, audit.audit, review.review, review.handoff, clean.apply),
    *(compare.compare, review.explain, export.export, export.predict),
    *(evaluation.corrupt, evaluation.score, audit.cache),
):
    app.command(cls=options.SectionedCommand)(command)

_FIXES = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
        "Free some space, then repeat the command: finished work is kept.",
    ),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS), "Choose another place, or change its permissions."
    ),
    **dict.fromkeys(
        (errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ENOENT, errno.ENAMETOOLONG, errno.ELOOP),
        "Check the path.",
    ),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"nlclean {__version__}")
        raise typer.Exit


@app.callback()
def _nlclean(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Clean an image dataset of wrong labels, off-topic pictures, copies and bad files.

    Start with: nlclean clean ./images --out clean

    Your own files are never changed. nlclean COMMAND --help explains each command.
    """


def main() -> None:
    """Exit with 2 for a problem that the user can fix. Any other is a bug, and exits with 1."""
    # At the default threshold, garbage collection adds seconds to the import of torch.
    gc.set_threshold(20_000)
    # NumPy's and SciPy's idle threads would otherwise spin for a tenth of a second after each call.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Unless told not to, ONNX Runtime's official builds send usage events to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("GCSFS_NO_TELEMETRY", "1")  # It would probe the machine for Google.
    try:
        app(prog_name="nlclean")
    except InputError as error:
        fail(str(error))
    except MemoryError:
        fail("This machine ran out of memory. Close other programs, or give the dataset in parts.")
    except OSError as error:
        if error.errno not in _FIXES:
            raise
        place = f"{error.filename}: " if error.filename else ""
        fail(f"{place}{error.strerror}. {_FIXES[error.errno]}")
    finally:
        gc.freeze()  # or Python's exit spends a second on looking for garbage
