from typing import Annotated, Any

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json
from judge.views.columns import moment, table, text
from judge.views.style import in_colour_of
from judged.words import duration, points

PANEL = "Submissions"


def command(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem's.")] = None,
    contest: Annotated[str | None, typer.Option(metavar="ID", help="Only this contest's.")] = None,
    language: Annotated[str | None, typer.Option(metavar="ID", help="Only in this language.")] = None,
    verdict: Annotated[str | None, typer.Option(metavar="CODE", help="Only with this verdict.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="This user's; for the jury.")] = None,
    team: Annotated[
        str | None, typer.Option(metavar="NAME", help="This team's, with --contest; for the jury.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Everyone's; for the jury.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=200, help="How many to show.")] = 50,
    cursor: Annotated[str | None, typer.Option(metavar="ID", help="Go on from where a page ended.")] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """List your submissions, newest first."""
    query = {"problem_id": problem, "contest_id": contest, "language": language, "verdict": verdict}
    path = url("submissions", **query, user=user, team=team, all=int(everyone), limit=limit, cursor=cursor)
    page = connect(socket, as_user).get(path)
    if json:
        return print_json(page)
    if not page["submissions"]:
        return print("No submissions match." if any(query.values()) else "No submissions yet.")
    headings = "ID", "Sent", "User", "Problem", "Language", "Verdict", "Time"
    print(table(headings, map(_row, page["submissions"])))
    if page["next_cursor"]:
        print(f"For older ones, add --cursor {page['next_cursor']}")
    return None


def _row(submission: dict[str, Any]) -> list[object]:
    verdict = submission["verdict"]
    result = in_colour_of(verdict, verdict) if verdict else submission["status"]
    if submission["score"] is not None:
        result += f" {points(submission['score'])}"
    if submission["mode"] == "run":
        result += " (trial)"
    names = (text(submission[field]) for field in ("user", "problem_id", "language"))
    time = (
        "≤ " * submission["rounded"] + duration(submission["runtime_ms"]) if submission["memory_kb"] else None
    )
    return [submission["submission_id"], moment(submission["created_ms"]), *names, result, time]
