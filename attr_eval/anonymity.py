"""Keep folders, and so user names, out of what a run writes: reviews are often anonymous."""

import os
import re
from pathlib import Path

# Where a path that leaves the current folder can begin: at a root, a drive, a home or a parent.
START = re.compile(r"(?<![\w/\\.<>}\])])(?:[A-Za-z]:|~\w*|\.\.)?[/\\](?![/\s])")
SEPARATOR = re.compile(r"[/\\](?=[^\s/\\])")


def public_path(path: Path) -> str:
    """Relative if it lies under the current folder, and otherwise its last name alone."""
    whole, here, home = Path(os.path.abspath(os.path.expanduser(path))), Path.cwd(), Path.home()
    if whole == home:
        return "~"
    if whole.is_relative_to(here) and here not in home.parents and str(path)[0] != "~":
        return whole.relative_to(here).as_posix()
    return whole.name


def without_folders(text: str) -> str:
    """Shorten the paths in a text, which may come from any library.

    Names can hold spaces and quotes, so the file system says where a path's folders end.
    """
    kept = ""
    while start := START.search(text):
        kept, text = kept + text[: start.start()], text[start.start() :]
        ends = [match.start() for match in re.finditer(r"\W|$", text[:4096])]
        existing = [
            end
            for end in ends
            if end > len(start[0]) and os.path.exists(os.path.expanduser(text[:end]))
        ]
        known = max(existing, default=len(start[0]))
        # What does not exist has no more to go by than its slashes.
        rest = re.match(r"(?:[/\\]?[^\s/\\'\"]+(?:[/\\][^\s/\\'\"]+)*)?", text[known:])
        end = known + (rest.end() if rest and (not existing or SEPARATOR.match(text, known)) else 0)
        kept, text = kept + public_path(Path(text[:end])), text[end:]
    return kept + text
