"""Whether anything is stored that the user wants kept out."""

import os
from collections.abc import Iterator

from recall import settings
from recall.health.finding import Finding
from recall.paths import abbreviate, data_path
from recall.privacy import purge
from recall.privacy.ignore import IgnoreRules
from recall.store import wiping
from recall.store.database import Store
from recall.text import plural


def check(store: Store) -> Iterator[Finding]:
    if rules := IgnoreRules():
        plan = purge.plan_for_ignored(store)
        yield _coverage(abbreviate(rules.path), plan, "`recall purge --ignored` removes them.")
    if settings.get_texts("redact.patterns"):
        plan = purge.plan_for_secrets(store)
        yield _coverage("redact.patterns", plan, "`recall purge --secrets` masks the matches.")
    folder = abbreviate(data_path())
    if wiping.is_due(store):
        yield Finding("warning", folder, "removed text is not yet wiped", "Run `recall index`.")
    if os.stat(data_path()).st_mode & 0o077:
        yield Finding("warning", folder, "open to other users", f"Run `chmod 700 {folder}`.")


def _coverage(subject: str, plan: purge.Plan, mend: str) -> Finding:
    if not plan.losses:
        return Finding("ok", subject, "covers nothing that is stored")
    events = plural(sum(loss.events for loss in plan.losses), "stored event")
    sessions = plural(len(plan.losses), "session")
    message = f"covers {events} in {sessions}, such as {plan.losses[0].session.id}"
    return Finding("warning", subject, message, mend)
