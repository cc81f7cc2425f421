"""What the jury does in the browser. Each form calls the use case that the CLI's command does."""

from typing import cast

from aiohttp import web

from judged.http.calls import Call, Routes
from judged.http.forms import FORM
from judged.schema.contests import ThawQuery
from judged.schema.rejudges import RejudgeAction, Selection
from judged.schema.submissions import Override
from judged.schema.teams import TeamEdit
from judged.services.refusals import converted
from judged.web.html import done, path, redirect

route = Routes()


@route("POST /submissions/{id}/override")
async def override(call: Call) -> web.Response:
    form = call.request[FORM]
    names = ("ignore", "clear") if form.text("ignore") or form.text("clear") else ("verdict", "score")
    wanted = form.read(Override, "reason", *names)
    await call.services.rulings.override(call.account, call.number(), wanted)
    return done(call, "The team sees this now.")


@route("POST /submissions/{id}/retry")
async def retry(call: Call) -> web.Response:
    await call.services.rulings.retry(call.account, call.number())
    return done(call, "It is queued again.")


@route("POST /rejudges")
async def start_rejudge(call: Call) -> web.Response:
    fields = call.request[FORM].fields
    chosen = {
        name: [fields[name]]
        for name in ("contests", "problems", "languages", "verdicts", "ids")
        if fields.get(name)
    }
    started = await call.services.rejudges.start(call.account, converted(chosen, Selection))
    return redirect(path("rejudges", started.id))


@route("POST /rejudges/{id}/{action:apply|cancel|rollback}")
async def settle_rejudge(call: Call) -> web.Response:
    action = cast(RejudgeAction, call.part("action"))
    settled = await call.services.rejudges.settle(call.account, call.number(), action)
    return done(call, f"It is {settled.state}.")


@route("POST /contests/{id}/problems/{name}/package")
async def publish(call: Call) -> web.Response:
    served = await call.services.lineups.upload(call.account, call.part(), call.part("name"), call.upload())
    return done(call, f"Version {served.version} is in use. Earlier verdicts stand until you rejudge them.")


@route("POST /contests/{id}/extend")
async def extend(call: Call) -> web.Response:
    by = call.request[FORM].text("extend")
    await call.services.contests.edit(call.account, call.part(), {"extend": by})
    return done(call, f"The end has moved by {by}.")


@route("POST /contests/{id}/thaw")
async def thaw(call: Call) -> web.Response:
    wanted = call.request[FORM].read(ThawQuery, "undo", "early")
    await call.services.contests.thaw(call.account, call.part(), wanted)
    return done(
        call, "The public board is frozen again." if wanted.undo else "Everyone sees all results now."
    )


@route("POST /contests/{id}/teams/{team}")
async def edit_team(call: Call) -> web.Response:
    wanted = call.request[FORM].read(TeamEdit, "extra_time", "disqualified")
    await call.services.teams.edit(call.account, call.part(), call.part("team"), wanted)
    return done(call, "Saved.")


@route("POST /contests/{id}/devices/{name}")
async def readmit(call: Call) -> web.Response:
    who = await call.services.exams.readmit(call.account, call.part(), call.part("name"))
    return done(
        call, f"{who.user} is logged out at {who.address}, and may open the exam on one device again."
    )


@route("POST /users/{name}/password")
async def reset_password(call: Call) -> web.Response:
    slip = await call.services.accounts.set_password(call.account, call.part("name"), None)
    return done(call, f"The new password of {slip.name} is {slip.password}")
