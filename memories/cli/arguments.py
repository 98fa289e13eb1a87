"""Arguments that several commands take."""

import argparse
import sys
from dataclasses import replace
from itertools import zip_longest

from memories import limits
from memories.cli.base import Parser
from memories.errors import InvalidError
from memories.fields import TEXT_FIELDS
from memories.output.serializers import summary
from memories.records import NO_CONDITION, Draft, Kind, Mode, Relation, Saved, Visibility
from memories.text.textfiles import decode

MODES = [mode.value for mode in Mode]


def whole_number(text: str) -> int:
    """Parse an argument of plain digits. `int` alone would also take signs and other scripts."""
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError("must be a whole number")
    return int(text)


def port_number(text: str) -> int:
    if (number := whole_number(text)) > 65535:
        raise argparse.ArgumentTypeError("must be at most 65535")
    return number


def add_draft_options(parser: Parser, *, new: bool) -> None:
    """Add the options for a memory's fields, for a `new` memory or for an edit."""
    parser.add_argument(
        "mode_ref",
        nargs="?",
        metavar="MODE_REF",
        help="the workspace or session; for a new mode, the current one by default",
    )
    parser.late_positional = "mode_ref"
    parser.add_argument(
        "-t",
        "--tag",
        action="append",
        required=new,
        help="repeat for more" if new else "repeat for more; they replace the old ones",
    )
    parser.add_argument(
        "--mode",
        type=str.lower,
        choices=MODES,
        help="the scope; global for a new memory by default",
    )
    add_field_options(parser)


def add_field_options(parser: Parser) -> None:
    """Add the options for all that a memory has beside its text, tags and scope."""
    parser.add_argument(
        "--expiration-condition",
        nargs=2,
        metavar=("CONDITION", "VALUE"),
        help="time 7d, usage 3, file_exist PATH, file_pristine PATH or period START..END",
    )
    parser.add_argument("--metadata", metavar="TEXT", help="kept with the memory, and not searched")
    parser.add_argument(
        "--supersedes", type=whole_number, metavar="ID", help="close this older memory"
    )
    add = parser.add_argument
    add("--kind", type=str.lower, choices=[each.value for each in Kind], help="fact by default")
    add(
        "--visibility",
        type=str.lower,
        choices=[each.value for each in Visibility],
        help="in a team, workspace memories are shared by default, and the others private",
    )
    for field in TEXT_FIELDS:
        add(f"--{field.name.replace('_', '-')}", metavar="TEXT", help=field.help)
    add("--file", action="append", metavar="PATH", help="a file that it is about; repeat for more")
    add("--commit", action="append", metavar="HASH", help="a commit that it is about")
    parser.add_argument(
        "--allow-secrets", action="store_true", help="store it even if it looks like a credential"
    )


def add_edit_options(parser: Parser) -> None:
    """Add the options of a command that changes a memory."""
    parser.add_argument(
        "--content", metavar="TEXT", help="the new text, or - to read standard input"
    )
    add_draft_options(parser, new=False)
    parser.add_argument("--no-expiration", action="store_true", help="remove its expiration")


def add_propose_option(parser: Parser) -> None:
    parser.add_argument("--propose", action="store_true", help="hold it for a person's review")


def draft_from(options: argparse.Namespace) -> Draft:
    """The draft that the options describe. A content of `-` is read from standard input."""
    condition, value = options.expiration_condition or (None, None)
    return Draft(
        content=standard_input() if options.content == "-" else options.content,
        tags=options.tag,
        mode=options.mode,
        mode_ref=options.mode_ref,
        expiration_condition=condition,
        expiration_value=value,
        metadata=options.metadata,
        supersedes=options.supersedes,
        kind=options.kind,
        files=options.file,
        commits=options.commit,
        visibility=options.visibility,
        propose=getattr(options, "propose", False),
        allow_secrets=options.allow_secrets,
        **{field.name: getattr(options, field.name) for field in TEXT_FIELDS},
    )


def edit_from(options: argparse.Namespace) -> Draft:
    """As `draft_from`, for a command that also has --no-expiration."""
    if options.mode is None and (options.mode_ref or "").replace(",", "").isdigit():
        raise InvalidError(
            f"Name one memory at a time. If {options.mode_ref} is the workspace or session to move"
            " it to, put --mode before it."
        )
    draft = draft_from(options)
    if options.no_expiration and draft.expiration_condition:
        raise InvalidError("Give --no-expiration or --expiration-condition, not both.")
    return replace(draft, expiration_condition=NO_CONDITION) if options.no_expiration else draft


def notices_of(saved: Saved) -> list[str]:
    """The notices of a write, and one for each similar memory with what can be done about it."""
    notices, own_id = [*saved.notices], saved.record.id
    for other, relation in zip_longest(saved.similar, saved.relations):
        notice = f"Memory {other.id} is similar: “{summary(other.body.content)}”."
        if relation:
            notice += f" It seems that memory {own_id} {relation} it."
        notice += f" If it is out of date: mii-memory memory edit {own_id} --supersedes {other.id}"
        if relation == Relation.REPLACES:
            notice += f"; if both hold: mii-memory memory conflicts --keep {own_id} {other.id}"
        notices.append(notice)
    return notices


def standard_input() -> str:
    """The text on standard input. It is refused, and not read on, once it is too large."""
    data = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
    if len(data) > limits.REQUEST_BYTES:
        raise limits.too_large("content", limits.CONTENT_BYTES)
    return decode(data)
