"""The server's end of `wire`."""

from dataclasses import replace
from typing import Any

from memories import limits
from memories.callers.caller import Caller
from memories.callers.remote_files import Client
from memories.callers.store import OPERATIONS, Store
from memories.errors import InvalidError, NotFoundError
from memories.text.codec import decode, encode
from teams import auth, rpc_protocol


def caller_of(caller: Caller, call: rpc_protocol.Call) -> Caller:
    if call.agent:
        caller = auth.as_agent(caller, reviewed=call.reviewed)
    if parent := limits.checked("session parent", call.session_parent, limits.REFERENCE_BYTES):
        caller = replace(caller, session_parent=caller.session_for(parent))
    answers = {each.question: each.found for each in call.answers}
    caller = replace(caller, read_only=caller.read_only or call.read_only, client=Client(answers))
    return auth.at_commit(caller, call.commit)


def perform(store: Store, caller: Caller, operation: str, call: rpc_protocol.Call) -> Any:
    if operation not in OPERATIONS:
        raise NotFoundError("The server does not know this operation; upgrade it.")
    kinds, _ = rpc_protocol.signature(operation)
    if call.arguments.keys() != kinds.keys():
        raise InvalidError("The server is of another release; upgrade the older of the two.")
    arguments = [decode(kind, call.arguments[name], name) for name, kind in kinds.items()]
    return encode(getattr(store, operation)(caller, *arguments))
