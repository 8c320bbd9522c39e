"""Calls the library, and passes on its notes and its progress."""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
from collections.abc import Mapping
from typing import Any

from . import _exir
from ._errors import UsageError

# Work that ends sooner shows no progress.
QUIET_SECONDS = 1.0

_PROCESS = os.getpid()
# A forked child must not remove what its parent still uses.
atexit.register(lambda: _exir.shut_down() if os.getpid() == _PROCESS else None)


class _Listener:
    def __init__(self, shown: bool) -> None:
        self.shown_from = time.monotonic() + QUIET_SECONDS if shown else float("inf")
        self.bar: Any = None
        self.stage: tuple[str, int | None] | None = None

    def note(self, note: str) -> None:
        import logging

        logging.getLogger("exir").warning("%s", note)

    def progress(self, stage: str, done: int, steps: int | None) -> None:
        if time.monotonic() < self.shown_from:
            return
        if self.bar is None:
            from tqdm.auto import tqdm

            self.bar = tqdm(leave=False)
        if self.stage != (stage, steps) or done < self.bar.n:
            self.stage, self.bar.total = (stage, steps), steps
            self.bar.set_description(stage, refresh=False)
            self.bar.reset()
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist") and not hasattr(value, "columns"):
        return value.tolist()
    raise TypeError(f"it cannot hold a value of type {type(value).__name__}")


def _json(options: Mapping[str, Any]) -> str:
    def pair(name: str) -> str:
        try:
            return f"{json.dumps(name)}: {json.dumps(options[name], default=_plain, allow_nan=False)}"
        except (TypeError, ValueError) as error:
            raise UsageError(f"`{name}` is wrong: {error}") from None

    return "{" + ", ".join(map(pair, options)) + "}"


def call(command: str, keywords: Mapping[str, Any], **named: Any) -> Any:
    """Runs a command. A keyword that is None is not given."""
    from ._inputs import arguments

    given = {**keywords, **named}
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    listener = _Listener(bool(given.pop("progress", watched)))
    found = arguments(command, given)
    try:
        return _exir.call(command, _json(found.options), found.inputs, listener)
    finally:
        listener.close()
