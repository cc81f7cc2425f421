"""Puts the daemon together: the database, the dispatcher, and each service with what it needs."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from judged.contest.model import Leaderboard
from judged.daemon.settings import DaemonSettings
from judged.dispatch.dispatcher import Dispatcher
from judged.dispatch.jobs import DispatchSettings
from judged.dispatch.transport import LocalTransport, Transport
from judged.fleet.network import fleet_network
from judged.sandbox import default_jobs
from judged.services.accounts import Accounts
from judged.services.backups import Backups
from judged.services.balloons import Balloons
from judged.services.bundle import Services
from judged.services.catalog import Catalog
from judged.services.ceremony import Ceremony
from judged.services.changes import Changes
from judged.services.clarifications import Clarifications
from judged.services.clics import Clics
from judged.services.contests import Contests
from judged.services.courses import Courses
from judged.services.events import Events
from judged.services.exams import Exams
from judged.services.exports import Exports
from judged.services.fleet import Fleet
from judged.services.hooks import ContestHooks
from judged.services.images import Images
from judged.services.intake import Intake
from judged.services.languages import Languages
from judged.services.lineups import Lineups
from judged.services.overview import Overview
from judged.services.printing import Printing
from judged.services.problems import Problems
from judged.services.quotas import Usage
from judged.services.rejudges import Rejudges
from judged.services.rosters import Rosters
from judged.services.rulings import Rulings
from judged.services.scoreboards import Scoreboards
from judged.services.similarity import SimilarityReports
from judged.services.staff import Staff
from judged.services.status import Monitor
from judged.services.students import Students
from judged.services.submissions import Submissions
from judged.services.teams import Teams
from judged.services.timekeeper import Timekeeper
from judged.services.watcher import Watcher
from judged.store.database import Database
from judged.store.folder import DataFolder
from judged.store.line import Line
from judged.tasks import Tasks
from judged.worker.loading import Loader

_FIRST_SCAN_SECONDS = 2  # a few problems are there for the first request; many come while it serves
_PRUNE_SECONDS = 3600


class Daemon(NamedTuple):
    services: Services
    dispatcher: Dispatcher


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000


def default_workers(cores: int) -> int:
    return cores - 1 if cores > 2 else cores


def make_transports(data: DataFolder, hidden: Sequence[Path], settings: DaemonSettings) -> list[Transport]:
    """The way to the daemon's own workers, if it has any."""
    size = default_workers(default_jobs()) if settings.workers is None else settings.workers
    measured = settings.fleet is not None
    return [LocalTransport(size, data.snapshots, hidden, settings.sandbox, measured)] if size else []


@asynccontextmanager
async def running(data: DataFolder, folder: Path | None, settings: DaemonSettings) -> AsyncIterator[Daemon]:
    """Runs the daemon on a data folder that is claimed. `folder` holds the packages to serve."""
    data.prepare()
    async with AsyncExitStack() as stack:
        db, clock, tasks = Database(data.database), wall_clock_ms, Tasks()
        stack.push_async_callback(db.close)
        line, events, usage = Line(db.writer), Events(db, clock), Usage(settings, data)
        db.on_rollback.append(line.rebuild)
        common = db, events, clock

        transports = make_transports(data, (data.path, folder) if folder else (data.path,), settings)
        network = None
        if settings.fleet is not None:
            issuer = Path(settings.fleet_ca) if settings.fleet_ca else None
            opening = fleet_network(db, data, settings.fleet, issuer, settings.sandbox)
            network = await stack.enter_async_context(opening)
            transports.append(network.transport)
        dispatching = DispatchSettings(
            snapshots=data.snapshots,
            backend=settings.sandbox,
            lease_seconds=settings.lease_seconds,
            judging_seconds=settings.judging_seconds,
        )
        hooks = ContestHooks(*common, lambda submission: submissions.feedback_of(submission))
        dispatcher = Dispatcher(db, line, dispatching, transports, clock, hooks)

        def loader() -> Loader:
            new = dispatcher.loader()
            stack.push_async_callback(new.close)
            return new

        accounts = Accounts(*common, settings.admin_group)
        catalog = Catalog(*common, data, usage, loader())
        watcher = Watcher(*common, folder, catalog, loader(), loader(), tasks) if folder else None
        clarifications = Clarifications(*common)
        languages = Languages(*common, dispatcher.toolchains)
        contests = Contests(*common, catalog, languages)
        problems = Problems(*common, catalog, contests, languages, watcher)
        submissions: Submissions = Submissions(*common, catalog, line, dispatcher.live, settings.feedback)
        scoreboards = Scoreboards(*common, clarifications)
        exports = Exports(*common, _standalone)
        intake = Intake(*common, problems, languages, usage, line, dispatcher)
        fleet = Fleet(*common, network, line, dispatcher, languages, settings.scale_command)
        rosters = Rosters(*common, accounts)
        services = Services(
            clock=clock,
            events=events,
            usage=usage,
            accounts=accounts,
            backups=Backups(*common, catalog),
            balloons=Balloons(*common, scoreboards),
            ceremony=Ceremony(*common),
            changes=Changes(*common),
            clarifications=clarifications,
            clics=Clics(*common, catalog, scoreboards, intake, clarifications),
            contests=contests,
            courses=Courses(*common, rosters, scoreboards),
            exams=Exams(*common),
            exports=exports,
            fleet=fleet,
            images=Images(*common, catalog),
            intake=intake,
            languages=languages,
            lineups=Lineups(*common, catalog, contests),
            monitor=Monitor(*common, line, dispatcher, usage, problems, fleet, scoreboards),
            overview=Overview(*common, line, dispatcher, submissions, fleet),
            printing=Printing(*common, usage, settings.print_command, settings.print_pages),
            problems=problems,
            rejudges=Rejudges(*common, catalog, tasks),
            rosters=rosters,
            rulings=Rulings(*common, catalog, submissions),
            scoreboards=scoreboards,
            staff=Staff(*common),
            similarity=SimilarityReports(*common, exports),
            students=Students(*common),
            submissions=submissions,
            teams=Teams(*common),
        )

        stack.push_async_callback(services.scoreboards.close)
        stack.push_async_callback(services.similarity.close)
        await stack.enter_async_context(dispatcher.running())
        stack.push_async_callback(tasks.close)
        stack.callback(events.close)
        tasks.spawn(_prune_hourly(catalog, services.images, events))
        tasks.spawn(Timekeeper(*common, languages).run())
        services.courses.warm_up()
        tasks.spawn(fleet.keep())
        tasks.spawn(fleet.keep_scaled())
        tasks.spawn(services.rejudges.resume())
        if watcher:
            tasks.spawn(watcher.run())
            with suppress(TimeoutError):
                await asyncio.wait_for(watcher.first_scan.wait(), _FIRST_SCAN_SECONDS)
        yield Daemon(services, dispatcher)


def _standalone(board: Leaderboard) -> bytes:
    from judged.web.scoreboard import standalone  # a daemon with no pages need not load their templates

    return standalone(board)


async def _prune_hourly(catalog: Catalog, images: Images, events: Events) -> None:
    while True:
        await images.prune()
        await catalog.prune()
        await events.prune()
        await asyncio.sleep(_PRUNE_SECONDS)
