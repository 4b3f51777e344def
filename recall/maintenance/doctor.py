"""The checks of `recall doctor`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from recall import background_client, settings
from recall.caller import Caller
from recall.embedding import encoder, models
from recall.errors import BusyError, ModelError
from recall.ingest import indexer
from recall.insights import synthesis, trigger
from recall.maintenance import purge
from recall.privacy.ignore import IgnoreRules
from recall.results import SourceInfo
from recall.sources.catalog import Catalog
from recall.sources.manifest import Plugin
from recall.sources.overview import describe_problem, overview
from recall.store.database import Store
from recall.store.history import insights, units
from recall.store.index import build, vectors
from recall.store.rewrite import damage, repair, wipe
from recall.text import plural

_WAIT_SECONDS = 5

_PROBLEMS_NAMED = 200  # for each source

_MODEL_FIX = "`recall index --wait` tries again now. Search by words works meanwhile."


class Finding(NamedTuple):
    level: Literal["ok", "note", "warning", "fault"]  # only a fault changes the exit status
    subject: str
    message: str
    fix: str | None = None


def run_all(store: Store, may_fix: bool) -> list[Finding]:
    findings = list(_check_search(store, may_fix))
    if any(finding.level == "fault" for finding in findings):
        return findings
    if store.writable:
        with suppress(BusyError), store.writing(_WAIT_SECONDS):
            indexer.run(store, indexer.IndexRequest(thorough=True))
    findings += _check_sources(store, indexer.installed_plugins(store))
    findings += _check_meaning(store)
    findings += _check_privacy(store)
    return [*findings, *_check_background(store.caller), *_check_synthesis(store.caller)]


def check_history(caller: Caller, may_fix: bool) -> list[Finding]:
    """Comes before `run_all`, which needs a store that opens."""
    path = caller.data_path("history.db")
    subject, fault = caller.abbreviate(path), damage.in_store(path)
    if fault and not may_fix:
        fix = "`recall doctor --fix` saves all that can be read, and keeps the damaged file."
        return [Finding("fault", subject, f"damaged: {fault}", fix)]
    findings = [Finding("ok", subject, "sound")]
    if outcome := fault and repair.repair(caller):
        message = f"repaired, with {plural(outcome.saved, 'event')} saved; it was damaged: {fault}"
        message += f". At least {outcome.lost:,} could not be read" if outcome.lost else ""
        fix = "The agents' files are read again. For the rest, `recall import --from` a backup."
        findings = [Finding("warning", subject, message, fix)]
        if not outcome.has_all_marks:
            message = "the marks of any purges were damaged, so purged text may be read again"
            fix = "`recall import --from` your latest backup brings them back."
            findings.append(Finding("warning", subject, message, fix))
    for kept in repair.kept_files(caller):
        message = "history.db as it was before a repair; no purge reaches it"
        findings.append(Finding("note", caller.abbreviate(kept), message, "Delete it when done."))
    return findings


def _check_search(store: Store, may_fix: bool) -> Iterator[Finding]:
    subject = store.caller.abbreviate(store.search_path)
    fault = damage.in_search(store)
    if not fault:
        yield Finding("ok", subject, "sound")
    elif may_fix:
        with store.writing():
            store.discard_search()
            build.catch_up(store)
        yield Finding("ok", subject, f"rebuilt; it was damaged: {fault}")
    else:
        yield Finding("fault", subject, f"damaged: {fault}", "`recall doctor --fix` rebuilds it.")


def _check_sources(store: Store, catalog: Catalog) -> Iterator[Finding]:
    for path, reason in catalog.broken.items():
        yield Finding(
            "fault", f"plugin {store.caller.abbreviate(path)}", reason, "Fix or delete the file."
        )
    sources = overview(store, catalog)
    with_sessions = {source.source for source in sources if source.sessions}
    for source in sources:
        if not source.enabled:
            kept = plural(source.sessions, "session")
            yield Finding("note", source.source, f"not being read; {kept} kept")
            continue
        yield _summary(store, source, catalog.named(source.source), with_sessions)
        problems = [found for found in units.problems(store) if found.source == source.source]
        for problem in problems[:_PROBLEMS_NAMED]:
            yield Finding(
                "warning" if problem.bad_lines else "fault",
                source.source,
                describe_problem(store.caller, problem),
                "The rest of the file is stored."
                if problem.bad_lines
                else "Remove the cause, then run `recall index`.",
            )
        if unnamed := problems[_PROBLEMS_NAMED:]:
            level = "warning" if all(problem.bad_lines for problem in unnamed) else "fault"
            yield Finding(level, source.source, f"and {plural(len(unnamed), 'more problem')}")  # type: ignore[arg-type]


def _summary(store: Store, source: SourceInfo, plugin: Plugin, with_sessions: set[str]) -> Finding:
    # Titles, notes or old prompts must not hide that the transcripts give nothing.
    unread = [
        path for path in units.files_without_sessions(store, source.source) if _has_content(path)
    ]
    if source.sessions and not unread:
        counts = f"{plural(source.sessions, 'session')} from {plural(source.files, 'file')}"
        return Finding("warning" if source.problems else "ok", source.source, counts)
    # The lists of insights stay when every page is gone.
    if not source.files or source.source == insights.SOURCE:
        return Finding("note", source.source, f"nothing in {source.where}")
    message = f"{plural(len(unread) or source.files, 'file')} in {source.where}, but no sessions"
    if not unread and plugin.yields_to in with_sessions:
        return Finding("note", source.source, f"{message} besides those of {plugin.yields_to}")
    if not unread and units.excludes_anything(store, source.source):
        return Finding("note", source.source, f"what is in {source.where} is purged or ignored")
    # An agent makes its database before the first chat.
    if not unread or plugin.readers[0].reads_database:
        return Finding("warning", source.source, message, "If it has chats, upgrade recall.")
    return Finding("fault", source.source, message, "The format may have changed: upgrade recall.")


def _has_content(path: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(path) > 1
    return False


def _check_meaning(store: Store) -> Iterator[Finding]:
    stored = vectors.model_identity(store)
    model = models.in_use(store.caller, stored)
    if change := models.pending_change(store.caller, stored):
        yield Finding("warning", "model", change)
    if failure := vectors.model_failure(store, model.identity):
        yield Finding("fault", "model", failure[1], _MODEL_FIX)
    elif not model.is_fetched:
        yield Finding(
            "note", "model", f"{model.name} is not fetched yet", "Run `recall index --wait`."
        )
    else:
        try:
            size = len(encoder.load(model).encode("recall"))
            yield Finding("ok", "model", f"{model.name}, {size} dimensions")
        except ModelError as error:
            yield Finding("fault", "model", str(error), _MODEL_FIX)
    if vectors.is_complete(store, model.identity):
        yield Finding("ok", "vectors", plural(vectors.count(store), "passage"))
    else:
        yield Finding("note", "vectors", "not complete yet", "`recall index --wait` finishes them.")


def _check_privacy(store: Store) -> Iterator[Finding]:
    plan = purge.plan_for_ignored(store)
    if plan.losses or IgnoreRules(store.caller).apply_in(None):
        yield _coverage(".recallignore", plan, "`recall purge --ignored` removes them.")
    if settings.redaction_patterns(store.caller):
        plan = purge.plan_for_secrets(store)
        yield _coverage("redact.patterns", plan, "`recall purge --secrets` masks the matches.")
    folder = store.caller.abbreviate(store.caller.data_path())
    if wipe.is_due(store):
        yield Finding("warning", folder, "removed text is not yet wiped", "Run `recall index`.")
    if os.stat(store.caller.data_path()).st_mode & 0o077:
        yield Finding("warning", folder, "open to other users", f"Run `chmod 700 {folder}`.")


def _coverage(subject: str, plan: purge.PurgePlan, fix: str) -> Finding:
    if not plan.losses:
        return Finding("ok", subject, "covers nothing that is stored")
    events = plural(sum(loss.events for loss in plan.losses), "stored event")
    sessions = plural(len(plan.losses), "session")
    message = f"covers {events} in {sessions}, such as {plan.losses[0].session.id}"
    return Finding("warning", subject, message, fix)


def _check_background(caller: Caller) -> Iterator[Finding]:
    if state := background_client.state(caller):
        doing = "watching" if state.is_watching else "not watching"
        origin = " (`recall serve`)" if state.is_foreground else ""
        yield Finding("ok", "background", f"running as process {state.process}{origin}, {doing}")
    elif not caller.allows_background:
        yield Finding("note", "background", "forbidden by RECALL_BACKGROUND")
    elif background_client.is_watching_on(caller):
        message = "not running, although watching is on"
        yield Finding("warning", "background", message, "recall watch on")
    else:
        yield Finding("ok", "background", "not running; it starts when needed")


def _check_synthesis(caller: Caller) -> Iterator[Finding]:
    if not os.path.exists(trigger.switch_path(caller)):
        return
    if failure := synthesis.last_failure(caller):
        message = f"the last automatic run failed, at {failure}"
        yield Finding("warning", "synthesis", message, "recall synthesize")
    else:
        yield Finding("ok", "synthesis", f"runs every {trigger.EVERY} prompts")
