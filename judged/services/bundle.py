"""The services, as the API and the pages are given them."""

from typing import NamedTuple

from judged.services.accounts import Accounts
from judged.services.backups import Backups
from judged.services.balloons import Balloons
from judged.services.ceremony import Ceremony
from judged.services.changes import Changes
from judged.services.clarifications import Clarifications
from judged.services.clics import Clics
from judged.services.contests import Contests
from judged.services.courses import Courses
from judged.services.events import Clock, Events
from judged.services.exams import Exams
from judged.services.exports import Exports
from judged.services.fleet import Fleet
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


class Services(NamedTuple):
    """`daemon/wiring.py` makes this. No service is ever given it."""

    clock: Clock
    events: Events
    usage: Usage
    accounts: Accounts
    backups: Backups
    balloons: Balloons
    ceremony: Ceremony
    changes: Changes
    clarifications: Clarifications
    clics: Clics
    contests: Contests
    courses: Courses
    exams: Exams
    exports: Exports
    fleet: Fleet
    images: Images
    intake: Intake
    languages: Languages
    lineups: Lineups
    monitor: Monitor
    overview: Overview
    printing: Printing
    problems: Problems
    rejudges: Rejudges
    rosters: Rosters
    rulings: Rulings
    scoreboards: Scoreboards
    staff: Staff
    similarity: SimilarityReports
    students: Students
    submissions: Submissions
    teams: Teams
