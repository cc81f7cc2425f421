"""Each contest's own staff, and the balloons that its runners have delivered."""

from judged.schema.accounts import StaffMember, StaffRole
from judged.store.database import Connection


def every(db: Connection, contest: str) -> list[StaffMember]:
    query = "SELECT name, staff.role FROM staff JOIN accounts ON id = account WHERE contest = ? ORDER BY name"
    return [StaffMember(*row) for row in db.execute(query, (contest,))]


def appoint(db: Connection, contest: str, account: int, role: StaffRole | None) -> None:
    """Gives an account this role in the contest or, with None, takes its role away."""
    db.execute("DELETE FROM staff WHERE account = ? AND contest = ?", (account, contest))
    if role:
        db.execute("INSERT INTO staff VALUES (?, ?, ?)", (account, contest, role))


def deliveries(db: Connection, contest: str) -> dict[tuple[str, str], str]:
    """The runner of each balloon that is delivered, by team and problem."""
    rows = db.execute("SELECT team, problem, runner FROM delivered_balloons WHERE contest = ?", (contest,))
    return {(team, problem): runner for team, problem, runner in rows}


def deliver(db: Connection, contest: str, team: str, problem: str, runner: str, now_ms: int) -> None:
    db.execute(
        "INSERT INTO delivered_balloons VALUES (?, ?, ?, ?, ?)", (contest, team, problem, runner, now_ms)
    )


def undeliver(db: Connection, contest: str, team: str, problem: str) -> None:
    query = "DELETE FROM delivered_balloons WHERE contest = ? AND team = ? AND problem = ?"
    db.execute(query, (contest, team, problem))
