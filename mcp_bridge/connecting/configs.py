"""A client's config file: reading it, and writing it back with nothing else changed."""

import codecs
import contextlib
import copy
import os
import tempfile
import tomllib
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_bridge.connecting import jsonc, tomls
from memories.errors import InvalidError
from memories.text import textfiles

NAME = "mii-memory"


@dataclass
class File:
    path: Path
    before: str | None
    after: str | None
    """None where there is no file."""

    @classmethod
    def at(cls, path: Path, *, blank: bool = False) -> "File":
        if not blank and (taken := next((e for e in path.parents if e.is_file()), None)):
            raise InvalidError(f"{taken} is not a folder, so nothing was changed; move it away.")
        if blank or not path.exists():
            return cls(path, None, None)
        if not path.is_file():
            raise InvalidError(f"{path} is not a file, so nothing was changed; move it away.")
        text = textfiles.decode(path.read_bytes())
        if any(0xD800 <= ord(each) <= 0xDFFF for each in text):
            raise InvalidError(f"{path} is not UTF-8, so nothing was changed; convert it.")
        return cls(path, text, text)

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"

    def value(self) -> Any:
        text = self.after or ""
        try:
            if self.path.suffix == ".toml":
                return tomllib.loads(text)
            found = jsonc.parse(text).value if text.strip() else {}
        except ValueError as error:
            raise self.refusal(str(error)) from None
        except RecursionError:
            raise self.refusal("it is nested too deeply") from None
        if not isinstance(found, dict):
            raise self.refusal("it is not an object")
        return found

    def refusal(self, cause: str) -> InvalidError:
        return InvalidError(
            f"{self.path} cannot be read ({cause}), so nothing was changed; correct it."
        )

    def change(self, edit: Callable[[MutableMapping[str, Any]], None]) -> None:
        """A file with nothing left in it, comments included, is removed."""
        value = self.value()
        old = copy.deepcopy(value)
        edit(value)
        if value == old:
            return
        if self.path.suffix == ".toml":
            text = self._as_toml(old, value)
        else:
            text = jsonc.changed(
                self.after if (self.after or "").strip() and self.after else "{}\n", value
            )
        self.after = text if "".join(text.split()) not in {"", "{}"} else None

    def _as_toml(self, old: dict[str, Any], new: dict[str, Any]) -> str:
        [key] = (each for each in {*old, *new} if old.get(each) != new.get(each))
        with contextlib.suppress(ValueError, LookupError):
            text = tomls.changed(self.after or "", key, NAME, new.get(key, {}).get(NAME))
            if {key: {}, **tomllib.loads(text)} == {key: {}, **new}:
                return text
        raise InvalidError(
            f"{self.path} does not have its servers as [{key}.NAME] tables, so nothing was"
            " changed; write them so."
        )

    def save(self, mode: int = 0o644) -> None:
        """Whole or not at all, through a link, and with its BOM, line ends and permissions."""
        if self.after is None:
            self.path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in self.path.parents[:3] if NAME in str(self.path.parts[-2:]) else ():
                    folder.rmdir()
            return
        target, data = Path(os.path.realpath(self.path)), self.after.encode()
        if target.exists():
            old, mode = target.read_bytes(), target.stat().st_mode & 0o777
            data = data.replace(b"\n", b"\r\n") if b"\r\n" in old else data
            data = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + data
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            os.chmod(partial, mode)
            os.replace(partial, target)
        finally:
            Path(partial).unlink(missing_ok=True)
