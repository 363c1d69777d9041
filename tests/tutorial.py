"""Following docs/tutorial.md: its commands are read from that page and run in order."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from making import CHECKOUT

# A block of commands, and the block of output that may follow it.
STEP = re.compile(r"```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?", re.DOTALL)
HERE_DOCUMENT = re.compile(r"cat > (\S+) <<'END'\n(.*\n)END", re.DOTALL)


def stop_at_once(server):
    """What Ctrl-C does to the review page's server."""
    server.task_dispatcher.shutdown()
    server.close()


def follow(cli, folder):
    """Works in `folder`/work, and writes what each command did to `folder`/log.json."""
    shutil.copytree(CHECKOUT / "sample_data", folder / "work/sample_data")
    steps, opened = [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "work")
        patch.setenv("NLCLEAN_CACHE_DIR", str(folder / "work/cache"))
        patch.setattr("webbrowser.open", opened.append)
        patch.setattr("waitress.server.BaseWSGIServer.run", stop_at_once)
        for command, quoted in STEP.findall((CHECKOUT / "docs/tutorial.md").read_text("utf-8")):
            if document := HERE_DOCUMENT.fullmatch(command):
                Path(document[1]).write_text(document[2])
                continue
            program, *words = shlex.split(command.replace("\\\n", ""))
            result = cli(*words)
            assert (program, result.status) == ("nlclean", 0), result.err
            steps.append({"name": words[0], "quoted": quoted, "printed": result.err + result.out})
    (folder / "log.json").write_text(json.dumps({"steps": steps, "opened": opened}))
