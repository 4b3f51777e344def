"""Reading a stored unit again without redaction, so that a file can be recovered as it was."""

from collections.abc import Iterator
from contextlib import closing

from recall.ingest.pool import Pool
from recall.sources import catalog, changes, locations
from recall.sources.jobs import Look
from recall.store import source_state, units
from recall.store.database import Store
from recall.store.incoming import Batch, NewEvent


def unredacted_events(store: Store, unit_row: int) -> Iterator[NewEvent]:
    """The unit's events as its source has them now; none if it is gone. Nothing is stored."""
    name = units.where_read(store, unit_row)
    with closing(Pool()) as pool:
        installed = catalog.load(store, pool.describe)
        plugins = {plugin.id: plugin for plugin in installed.plugins + installed.idle}
        plugin = plugins.get(name.source) if name else None
        if not name or not plugin or not 0 <= name.reader < len(plugin.readers):
            return
        look = Look(plugin, name.reader, source_state.worked_in(store))
        roots = locations.roots(plugin, look.reader, locations.places(store, plugin, look.projects))
        for file in changes.files_under(roots, look):
            if file.path == name.path:
                job = look.job(file.path, name.key, file.home, "", file.size)
                for batch in pool.read([job._replace(is_redacted=False)]):
                    if isinstance(batch, Batch):
                        yield from (event for part in batch.parts for event in part.events)
