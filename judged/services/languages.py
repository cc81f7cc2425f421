"""The languages on offer, in a contest or for practice, with their exact versions and flags.

A contest pins its toolchains at its start, so that an upgrade of a compiler cannot change its verdicts.
"""

from contextlib import suppress
from dataclasses import dataclass

from judged.contest.model import Contest
from judged.dispatch.toolchains import SANDBOX_PIN, Toolchains
from judged.languages import Language, MissingToolchain, language_named, languages, shown_flags
from judged.schema.accounts import Account
from judged.schema.problems import LanguageView
from judged.services import permissions
from judged.services.events import Service
from judged.services.images import in_images, pins_of_profiles, version_in_image
from judged.services.refusals import conflict
from judged.store import contests, queue
from judged.store.database import Connection


@dataclass
class Languages(Service):
    """Says which languages a contest has, from its image or from the workers."""

    toolchains: Toolchains

    async def listing(self, viewer: Account, contest_id: str | None = None) -> list[LanguageView]:
        """Those that a contest allows, or else those for practice."""
        db = self.db.reader
        contest = permissions.contest_for(db, viewer, contest_id) if contest_id else None
        imaged = in_images(db, contest).profiles
        pins = (contests.toolchains(db, contest.id) if contest else None) or {}
        views = []
        for one in await self.offered(contest):
            build_flags, run_flags = shown_flags(one)
            version = (
                version_in_image(db, one)
                if one.id in imaged
                else self.toolchains.version(one.id, pins.get(one.id))
            )
            views.append(
                LanguageView(
                    id=one.id,
                    name=one.name,
                    version=version or "",
                    extensions=one.extensions,
                    build_flags=build_flags,
                    run_flags=run_flags,
                    image=one.image if one.id in imaged else None,
                )
            )
        return views

    async def offered(self, contest: Contest | None) -> list[Language]:
        """Those that the contest allows, and that are in its image or on a worker."""
        imaged = in_images(self.db.reader, contest).profiles
        found = {one.id: one for one in await self.toolchains.installed() if one.id not in imaged}
        for id, profile in imaged.items():
            with suppress(MissingToolchain):
                version_in_image(self.db.reader, profile)
                found[id] = profile
        allowed = (contest.languages if contest else ()) or languages()
        return [found[id] for id in sorted(found) if id in allowed]

    async def require(self, language: Language, contest: Contest | None) -> None:
        """Raises MissingToolchain if no worker could judge the language there."""
        if profile := in_images(self.db.reader, contest).profiles.get(language.id):
            version_in_image(self.db.reader, profile)
        else:
            await self.toolchains.require(language)

    async def try_out(self, actor: Account, name: str, contest_id: str | None) -> None:
        """Has a worker build and run the language's self-test. Raises InputError with the cause."""
        permissions.require(actor, "set up")
        contest = permissions.contest_for(self.db.reader, actor, contest_id) if contest_id else None
        await self.toolchains.self_test(language_named(name), in_images(self.db.reader, contest))

    async def pin(self, contest: Contest) -> None:
        """Notes each language's fingerprint, unless that has been done."""
        if contests.toolchains(self.db.reader, contest.id) is None:
            found = await self.toolchains.fingerprints()

            def write(db: Connection) -> None:
                pins = found | pins_of_profiles(db)  # none, if a fleet has no worker yet
                if (pins or contest.image) and contests.toolchains(db, contest.id) is None:
                    contests.pin(db, contest.id, {SANDBOX_PIN: self.toolchains.backend} | pins)

            await self.db.write(write)

    async def accept_toolchains(self, actor: Account, id: str) -> list[str]:
        """Pins the toolchains as they are now, and lets held jobs go. Returns the languages that changed."""
        permissions.require(actor, "direct", id)
        found = await self.toolchains.fingerprints(strict=True)

        def write(db: Connection) -> list[str]:
            contest = permissions.contest_for(db, actor, id)
            if (before := contests.toolchains(db, contest.id)) is None:
                raise conflict(f"{contest.id} has not started, so nothing is pinned yet")
            after = found | pins_of_profiles(db)
            changed = sorted(language for language in before if before[language] != after.get(language))
            contests.pin(db, contest.id, after)
            queue.requeue(db, "held")
            self.events.audit(db, actor, "accept toolchains", ", ".join(changed), contest.id)
            return changed

        return await self.db.write(write)
