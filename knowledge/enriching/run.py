"""One run of `project enrich`: asking about what is due, and proposing each description."""

from dataclasses import asdict, dataclass, field, replace

from knowledge import operations, replies
from knowledge.enriching import asking, earlier, subjects
from knowledge.enriching.asking import Description, UnusableError
from knowledge.enriching.earlier import Descriptions, Fruitless
from knowledge.enriching.subjects import Subject
from knowledge.index.indexer import Progress
from knowledge.replies import Json
from memories import llm
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError, StoreError
from memories.records import INFERENCE, Draft, Kind, Mode, State, Writer
from weights import ModelError, NoAnswerError

MOST_REQUESTS = 200
"""The highest limit of one run. Nobody reviews more candidates than this at a time."""
MOST_FAILURES = 3
"""After so many failed requests in a row, the fault is taken to be the endpoint's."""

WAITING = "These have no effect until you accept them; see `mii-memory review list --pretty`."


@dataclass
class Report:
    """What a run did."""

    candidates: list[Json] = field(default_factory=list)
    dropped: list[Json] = field(default_factory=list)
    failed: list[Json] = field(default_factory=list)
    sent: int = 0


def require_llm() -> None:
    if not llm.is_set():
        raise InvalidError(
            "No LLM is set; name an OpenAI-compatible endpoint in MII_MEMORY_LLM,"
            " or see what would be sent with --dry-run."
        )


def preview(store: Store, caller: Caller, limit: int) -> Json:
    """Show the requests that `enrich` would send. Nothing is sent or stored."""
    run = _Run(store, caller, limit)
    requests = []
    for subject in run.due[:limit]:
        request = asking.request_for(run.project, subject)
        requests.append(
            {"about": subject.about, "instructions": request.instructions, "text": request.text}
        )
    return {"requests": requests} | run.counts(len(requests))


def enrich(store: Store, caller: Caller, limit: int, progress: Progress | None = None) -> Json:
    """Ask the LLM about at most `limit` subjects, and store each description as it arrives.

    If a request failed or the run ended early, the reply lists what was done, and has an `error`.
    """
    require_llm()
    run = _Run(store, caller, limit)
    ending = {}
    try:
        run.work_off(run.due[:limit], progress)
    except ModelError as error:
        ending = {"error": f"The run ended early, because {error}; check MII_MEMORY_LLM."}
    except StoreError as error:
        ending = {"error": str(error)}
    report = run.report
    if report.failed and not ending:
        names = replies.listed([each["about"] for each in report.failed])
        ending = {"error": f"The LLM failed on: {names}. The next run tries again."}
    if report.candidates:
        run.notices.append(WAITING)
    return asdict(report) | run.counts(len(report.candidates) + len(report.dropped)) | ending


class _Run:
    """Knows what is due, and asks about it."""

    def __init__(self, store: Store, caller: Caller, limit: int) -> None:
        if not 1 <= limit <= MOST_REQUESTS:
            raise InvalidError(f"The limit must be from 1 to {MOST_REQUESTS}.")
        # What a model says is never stored in a person's name.
        self.store, self.caller = store, replace(caller, kind=Writer.AGENT)
        self.report = Report()
        self.notices: list[str] = []
        self.project = operations.fresh(operations.project(caller), self.notices)
        self.subjects = subjects.of(self.project)
        self.descriptions = Descriptions(store, self.caller)
        self.fruitless = Fruitless(self.project.source, self.subjects)
        self.due = sorted(filter(self._is_due, self.subjects), key=self._turn)

    def _is_due(self, subject: Subject) -> bool:
        return not (self.fruitless.was_dropped(subject) or self.descriptions.settle(subject))

    def _turn(self, subject: Subject) -> tuple[int, bool]:
        """What was never described comes before what has changed, and what failed comes last."""
        return self.fruitless.failures(subject), bool(self.descriptions.of(subject))

    def counts(self, done: int) -> Json:
        """The end of a reply: how many subjects needed no request, and how many still do."""
        left = len(self.due) - done
        if left:
            self.notices.append(f"The next run goes on with what is left: {left:,}.")
        if not self.subjects:
            self.notices.append("The project has neither a README nor code that can be described.")
        unchanged = len(self.subjects) - len(self.due)
        return {"unchanged": unchanged, "left": left} | replies.noticed(self.notices)

    def work_off(self, batch: list[Subject], progress: Progress | None) -> None:
        """Describe each subject. Raises ModelError if the endpoint seems to be out of order."""
        failures = 0
        for done, subject in enumerate(batch, 1):
            try:
                self._describe(subject)
                failures = 0
            except (UnusableError, InvalidError) as error:
                self.report.dropped.append({"about": subject.about, "reason": str(error)})
                self.fruitless.note_dropped(subject)
                failures = 0
            except ModelError as error:
                self.report.failed.append({"about": subject.about, "reason": str(error)})
                self.fruitless.note_failure(subject)
                llm.end_pause()  # The fault may have been this request's alone.
                failures += 1
                if failures == MOST_FAILURES or isinstance(error, NoAnswerError):
                    raise
            if progress:
                progress(done, len(batch))

    def _describe(self, subject: Subject) -> None:
        request = asking.request_for(self.project, subject)
        self.report.sent += 1
        reply = llm.ask(request.instructions, request.text, asking.SCHEMA, asking.MOST_TOKENS)
        description = asking.read(subject, reply)
        if self.descriptions.were_rejected(subject, description.content):
            raise UnusableError("The same description was rejected before.")
        if description.named_other_files:
            self.notices.append("Files that the model named but was not shown are left out.")
        self._propose(subject, description)

    def _propose(self, subject: Subject, description: Description) -> None:
        """Store a candidate that takes the place of the subject's earlier description."""
        for waiting in self.descriptions.of(subject, State.CANDIDATE):
            if waiting.body.written_by == Writer.AGENT:  # Otherwise a person has reworded it.
                self.store.act(self.caller, waiting.id, "forget")
        replaced = max(
            (each.id for each in self.descriptions.of(subject, State.LIVE)), default=None
        )
        draft = Draft(
            description.content,
            [INFERENCE, subject.kind],
            Mode.WORKSPACE,
            metadata=earlier.metadata_for(subject),
            supersedes=replaced,
            kind=Kind.FACT,
            source=f"An inference of {llm.model_name()}, by `project enrich`",
            files=[str(self.project.source.root / path) for path in description.files],
            propose=True,
        )
        record = self.store.save(self.caller, draft).record
        candidate = {"id": record.id, "about": subject.about, "content": description.content}
        candidate |= {"files": description.files} | ({"supersedes": replaced} if replaced else {})
        self.report.candidates.append(candidate)
