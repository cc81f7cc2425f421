"""The pages for a contest in a hall: balloons and printing."""

from aiohttp import web

from judged.errors import InputError
from judged.http.calls import Call, Routes
from judged.http.forms import FORM
from judged.schema.contests import NewPrintout
from judged.source import unmarked
from judged.web.html import done, page
from judged.words import counted

_TAKEN_SHOWN = 20
route = Routes()


@route("GET /contests/{id}/balloons")
async def balloons(call: Call) -> web.Response:
    found = await call.services.balloons.listing(call.account, call.part())
    return page(
        call,
        "balloons",
        contest=call.contest(),
        waiting=[one for one in found if not one.runner],
        taken=[one for one in reversed(found) if one.runner][:_TAKEN_SHOWN],
    )


@route("POST /contests/{id}/balloons")
async def take_balloon(call: Call) -> web.Response:
    form = call.request[FORM]
    team, problem, undo = form.text("team"), form.text("problem"), bool(form.text("undo"))
    await call.services.balloons.take(call.account, call.part(), team, problem, undo)
    return done(call, "")


@route("GET /contests/{id}/print")
async def print_form(call: Call) -> web.Response:
    return page(call, "print", contest=call.contest())


@route("POST /contests/{id}/print")
async def print_text(call: Call) -> web.Response:
    form = call.request[FORM]
    if bool(form.text("text").strip()) + len(form.files) != 1:
        raise InputError("choose one file or paste a text, not both")
    wanted = NewPrintout(form.text("text"))
    for name, content in form.files.items():
        wanted = NewPrintout(unmarked(content).decode(errors="replace"), name)
    printed = await call.services.printing.print(call.account, call.part(), wanted)
    return done(call, f"Sent {counted(printed.pages, 'page')} to the printer.")
