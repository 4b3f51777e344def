"""What `Recall` returns. `FIELDS` are a value's keys in JSON and its columns in CSV."""

from collections.abc import Sequence
from typing import ClassVar, Self, TypeVar, dataclass_transform, overload

from recall.records import reference
from recall.times import datetime

Item = TypeVar("Item")


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Result:
    """Like a frozen dataclass. Importing `dataclasses` would cost each query 10 ms."""

    FIELDS: ClassVar[str]

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def replace(self, **changes: object) -> Self:
        return type(self)(**vars(self) | changes)


class Page(Sequence[Item]):
    """Part of a longer list."""

    def __init__(self, items: list[Item], has_more: bool, notices: list[str]) -> None:
        self._items = items
        self.has_more = has_more
        self.notices = notices

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Page) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(self._items))

    def __repr__(self) -> str:
        return f"Page({self._items!r}, has_more={self.has_more})"


class Session(Result):
    FIELDS = (
        "id source kind project title started ended events parent relation path source_gone resume"
    )

    id: str
    short_id: str
    source: str
    kind: str
    project: str | None
    repository: str | None  # the main checkout, when the project is a worktree or subfolder
    title: str
    started: datetime
    ended: datetime
    events: int
    parent: str | None
    relation: str | None  # "fork" or "subagent"
    path: str | None
    source_gone: bool
    resume: str | None  # a shell command or a link


class RelatedSession(Session):
    FIELDS = f"{Session.FIELDS} score shared_files"

    score: float
    shared_files: list[str]  # the most distinctive first


class InSession(Result):
    """Something that happened at one event of a session."""

    session: Session
    index: int
    time: datetime

    @property
    def source(self) -> str:
        return self.session.source

    @property
    def project(self) -> str | None:
        return self.session.project

    @property
    def title(self) -> str:
        return self.session.title

    @property
    def reference(self) -> str:
        return reference(self.session.short_id, self.index)


class Event(InSession):
    FIELDS = "session index type time text tool error inherited superseded line"

    type: str
    text: str
    tool: str | None
    shell: bool  # the text is a shell command, or its output
    error: bool
    inherited: bool
    superseded: bool
    rewound: bool  # the conversation was rewound just before it
    path: str  # of the transcript
    line: int | None


class Hit(Event):
    FIELDS = "session index source project title time type snippet score path line superseded"

    snippet: str
    marks: list[tuple[int, int]]  # where the query's words are in the snippet
    score: float

    def marked(self, opening: str = "«", closing: str = "»") -> str:
        pieces, position = [], 0
        for start, end in self.marks:
            pieces += [self.snippet[position:start], opening, self.snippet[start:end], closing]
            position = end
        return "".join([*pieces, self.snippet[position:]])


class Transcript(Result):
    session: Session
    events: Page[Event]
    is_outline: bool
    span: tuple[int, int] | None  # the first and last index asked for, on any page


class Handoff(Result):
    session: Session
    text: str
    events: list[Event]  # those that it quotes, cut as it cuts them


class Activity(Event):
    FIELDS = f"{Event.FIELDS} source project kind paths problem"

    kind: str  # prompt, edit, command, failure or commit
    paths: list[str]
    problem: str | None


class Edit(InSession):
    FIELDS = "session index time path"

    path: str


class Failure(Event):
    """The latest result that shows it, with the line that names it as its text."""

    FIELDS = f"{Event.FIELDS} source project kind command count sessions first passed edits"

    kind: str  # test, build, lint, command or tool
    command: str
    count: int
    sessions: int
    first: datetime
    passed: datetime | None  # when the same command next passed
    edits: list[Edit]  # made in between, oldest first


class Project(Result):
    FIELDS = "project name sessions events sources folders last_activity activity sparkline"

    project: str
    name: str
    sessions: int
    events: int
    sources: dict[str, int]
    folders: list[str]  # where its sessions ran: the checkout, its subfolders and its worktrees
    last_activity: datetime
    activity: list[int]  # events on each of the last days
    sparkline: str
    recent_sessions: list[Session]
    recent_files: list[str]


class Symbol(InSession):
    FIELDS = "name kind path line session index source project time"

    name: str
    kind: str  # function, method, class or type
    path: str
    line: int | None  # None if it came in an edit to a file that was never seen whole


class Change(Edit):
    FIELDS = "session index source time path action added removed diff"

    action: str  # create, write, edit, move or delete
    added: int
    removed: int
    diff: str


class Version(Edit):
    FIELDS = "session index source time path action prompt lines added removed certainty"

    action: str  # as a change's; `read` when first seen; `outside` when no agent's tool made it
    prompt: str | None
    lines: int | None
    added: int
    removed: int
    certainty: str


class RecoveredFile(Result):
    FIELDS = "path content certainty reasons applied failed time"

    path: str
    content: str | None  # of a deleted file, what it last held
    certainty: str  # exact, approximate, deleted or unknown
    reasons: list[str]
    applied: int
    failed: int
    time: datetime | None  # of the last evidence
    first_line: int
    total_lines: int


class SourceInfo(Result):
    FIELDS = "source enabled places files sessions events source_gone problems"

    source: str
    enabled: bool
    places: list[str]
    where: str  # the places, in short
    files: int
    sessions: int
    events: int
    source_gone: int  # sessions that only recall still has
    problems: list[str]
