"""LoCoMo and CoSQA as lines to import and questions to ask."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from memories.records import Scope


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[int]
    """The places of the lines that answer it."""


@dataclass(frozen=True)
class Task:
    """One store, and what is asked of it."""

    name: str
    lines: list[dict[str, Any]]
    scope: Scope
    questions: list[Question]


def locomo(path: Path, mode: str = "session") -> list[Task]:
    return [_conversation(sample, mode) for sample in json.loads(path.read_text("utf-8"))]


def _conversation(sample: dict[str, Any], mode: str) -> Task:
    name, conversation = sample["sample_id"], sample["conversation"]
    sessions = sorted(int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key))
    lines: list[dict[str, Any]] = []
    places = {}
    for number in sessions:
        start = datetime.strptime(
            conversation[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y"
        )
        for position, turn in enumerate(conversation[f"session_{number}"]):
            places[turn["dia_id"]] = len(lines)
            lines.append(
                {
                    "content": f"{turn['speaker']}: {turn['text']}",
                    "tags": [turn["speaker"]],
                    "mode": mode,
                    "mode_ref": f"{name}/s{number}" if mode == "session" else name,
                    "created_at": (start + timedelta(seconds=position)).isoformat(),
                }
            )
    questions = []
    for asked in sample["qa"]:
        named = re.findall(r"D\d+:\d+", " ".join(asked["evidence"]))
        if evidence := frozenset(places[turn] for turn in named if turn in places):
            questions.append(Question(asked["question"], evidence))
    return Task(f"{name}-{mode}", lines, Scope(mode, name), questions)


def cosqa(path: Path) -> list[Task]:
    data = json.loads(path.read_text("utf-8"))
    lines = [{"content": snippet, "tags": ["code"]} for snippet in data["snippets"]]
    questions = [Question(each["query"], frozenset([each["snippet"]])) for each in data["queries"]]
    return [Task(path.stem, lines, Scope(), questions)]
