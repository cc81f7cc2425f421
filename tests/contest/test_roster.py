import csv
import io
import itertools
import json
from datetime import date

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from judged.contest.grades import as_csv, as_workbook, grades
from judged.contest.model import Member, Organization, Team, TeamGroup
from judged.contest.roster import read_roster
from judged.contest.roster.changes import changed_teams, lookalikes, with_groups
from judged.errors import InputError
from tests.contest.samples import contest, played


@pytest.fixture
def read(tmp_path):
    def read(content, name="class.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return read_roster(tmp_path / name)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        'username,name\nzoe,Zoë Müller\n007,"Bond, J"\n',
        "Autumn, 31\r\n\r\n Full Name ;E-mail;USERNAME;\r\nZoë Müller;z@x;zoe;\r\n;;;\r\nBond, J;;007;\r\n",
        "sep=\t\rUser name\tFirst name\tSurname\rzoe \tZoë\tMüller\r007\t\tBond, J\rzoe\tZoë\tMüller",
    ],
)
def test_a_class_list_as_spreadsheets_save_it(read, content, encoding):
    roster = read(content, encoding=encoding)
    assert [(p.username, p.name, p.team_id) for p in roster.logins] == [
        ("zoe", "Zoë Müller", "zoe"),
        ("007", "Bond, J", "007"),
    ]
    assert [team.name for team in roster.teams] == ["Zoë Müller", "Bond, J"]


def test_a_username_column_is_enough(read):
    assert [(team.id, team.name) for team in read("Username\nann\nBob\n").teams] == [
        ("ann", "ann"),
        ("bob", "Bob"),
    ]


def test_teams_with_several_logins(read):
    roster = read("username,team,school,unofficial\na,A+B,Uni,\nb,a+b,,yes\nc,A-B,Uni,\nd,../队,,no\n")
    assert [(t.name, t.organization, t.unofficial) for t in roster.teams] == [
        ("A+B", "Uni", True),
        ("A-B", "Uni", None),
        ("../队", None, False),
    ]
    a, b, c, d = (login.team_id for login in roster.logins)
    assert a == b != c
    assert d.startswith("team-")


def test_accounts_yaml_keeps_passwords_as_typed(read):
    roster = read(
        "- {username: a, password: 007, team_id: 12}\n- {username: j, password: no, type: judge}\n"
        "- {username: s, type: staff}\n",
        "accounts.yaml",
    )
    assert [(p.password, p.role, p.team_id) for p in roster.logins] == [
        ("007", "contestant", "12"),
        ("no", "jury", None),
    ]
    assert roster.skipped == ["s"]


def test_accounts_tsv(read):
    roster = read("accounts\t1\nteam\tFirst\tteam-007\tpw\nadmin\tRoot\tboss\tpw2\n", "accounts.tsv")
    assert [(p.username, p.name, p.password, p.role, p.team_id) for p in roster.logins] == [
        ("team-007", "First", "pw", "contestant", "7"),
        ("boss", "Root", "pw2", "admin", None),
    ]


def workbook(path, **sheets):
    with Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items():
                sheet.write_row(number - 1, 1, row)
    return path


def test_a_workbook_is_read_from_the_sheet_that_has_the_list(tmp_path):
    people = {2: ["Autumn"], 4: ["Username", "Name", "Hidden"], 5: [41007, "Zoë", True], 7: ["007", " Bond "]}
    roster = read_roster(workbook(tmp_path / "class.XLSX", Notes={1: ["Bring a pen"]}, Class=people))
    assert [(p.username, p.name, p.line) for p in roster.logins] == [("41007", "Zoë", 5), ("007", "Bond", 7)]
    assert [team.hidden for team in roster.teams] == [True, None]
    with pytest.raises(InputError, match="Old, New each have a class list"):
        read_roster(workbook(tmp_path / "two.xlsx", Old=people, New=people))


def test_what_a_spreadsheet_has_spoilt_is_refused_by_line(tmp_path, read):
    with Workbook(tmp_path / "class.xlsx") as book:
        sheet, dated = book.add_worksheet(), book.add_format({"num_format": "mmm-d"})
        sheet.write_row("A1", ["username", "team", "born"])
        sheet.write_formula("A2", '=LOWER("Ann")', None, "ann")
        sheet.write_formula("B2", "=NA()", None, "#N/A")
        sheet.write_formula("A3", "=1/0", None, "#DIV/0!")
        sheet.write("A4", date(2030, 3, 1), dated)
        sheet.write("A5", 2030000012345670)
        sheet.write("A6", "bob")
        sheet.write("C6", date(2010, 3, 1), dated)
    with pytest.raises(InputError) as refused:
        read_roster(tmp_path / "class.xlsx")
    assert [line.strip().partition(";")[0] for line in str(refused.value).splitlines()[1:]] == [
        "line 2: the team is #N/A",
        "line 3: the username is #DIV/0!",
        "line 4: the username is a date",
        "line 5: the username is 2.03000001234567e+15",
    ]
    with pytest.raises(InputError, match=r"(?s)line 2: the team is #N/A.*line 3: the username is 2\.03E"):
        read("username,team\nann,#N/A\n2.03E+11,Red\n")


def test_a_workbook_past_the_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="1,000,000 rows of 6 cells"):
        read_roster(workbook(tmp_path / "class.xlsx", Class={1: ["username"], 1_000_000: list("stray")}))
    with (tmp_path / "class.xlsx").open("ab") as file:
        file.truncate(33 << 20)
    with pytest.raises(InputError, match="larger than 32 MiB"):
        read_roster(tmp_path / "class.xlsx")


@pytest.mark.parametrize("footer", ["Total: 2", "TOTAL,2", ",Total students: 2", "2 students,"])
def test_a_footer_is_nobody(read, footer):
    people = "name,username\nTotal Recall,60\nAnn,total\n"
    assert [login.username for login in read(people + footer).logins] == ["60", "total"]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    with Workbook(tmp_path / "class.xlsx") as book:
        sheet = book.add_worksheet()
        for cells, value in ("A1:A2", "Team"), ("B1:B2", "Login"), ("A3:A4", "Red"):
            sheet.merge_range(cells, value)
        sheet.write_column("B3", ["ann", "bob", "cy"])
        sheet.write_column("C1", ["Marks", "Week 1"])
    logins = read_roster(tmp_path / "class.xlsx").logins
    assert [(p.username, p.team_id) for p in logins] == [("ann", "red"), ("bob", "red"), ("cy", "cy")]


def test_keys_and_words_may_be_in_any_letter_case(read):
    clean = "accounts:\n- {username: team-007, type: team, hidden: yes}\n- {username: X, team_id: T}\n"
    typed = "Accounts:\n- {Username: team-007, TYPE: Team, Hidden: YES}\n- {USERNAME: X, Team-ID: T}\n"
    assert read(typed, "accounts.yaml") == read(clean, "accounts.yaml")
    assert read("- username: Team007", "accounts.yaml").logins[0].team_id == "7"


def test_teams_json(read):
    teams = [{"id": "1", "name": "🎈/", "hidden": True, "organization_id": None}, {"id": 2, "name": "null"}]
    roster = read(json.dumps(teams, indent="\t"), "teams.json")
    assert [(t.id, t.name, t.hidden) for t in roster.teams] == [("1", "🎈/", True), ("2", "null", None)]


def test_every_wrong_line_is_reported(read):
    with pytest.raises(InputError) as error:
        read("username,name,hidden\nann,Ann,\n,Nobody,\nANN,Other,\nbob,Bob,maybe\ncy,Smith,no,Cy\n")
    assert [line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]] == [
        f"line {number}" for number in (3, 4, 5, 6)
    ]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("Kurs 1\nWer;Kennung\nAnn;a\n", "class.csv", "headings seem to be: Wer, Kennung. .*--column"),
        ('[{"id": "p", "name": "Ann", "role": "coach"}]', "people.json", "it lists persons"),
        ('[{"id": "t", "location": {"x": "left"}}]', "teams.json", "must be numbers"),
        ("username\n", "class.csv", "names nobody"),
        ('username,name\nann,"Ann\nbob,Bob\n', "class.csv", "line 2"),
        ("PK\3\4\0\0", "class.xlsx", "cannot be read as a spreadsheet"),
        ("PK\3\4\0\0", "class.csv", "not a text file"),
        ("- username: a\n  type: chef\n", "accounts.yaml", "line 1: the type 'chef'"),
        ('[{"id": "../x", "name": "x"}]', "teams.json", "cannot be a team's id"),
        ('[{"id": "x",', "teams.json", "line"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    ("content", "name", "kept"),
    [
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5)\n,,,,,Manual Posting\n"
            "    Points Possible,,,,,10\n"
            'Kim Lee,4,77,klee,Lab B,9\n"Student, Test",5,,3f9a0c,Lab B,\n',
            "canvas.csv",
            ("klee", "77", None, "Lab B"),
        ),
        (
            "OrgDefinedId,Username,Last Name,First Name,Email,End-of-Line Indicator\n"
            "#77,#klee,Lee,Kim,k@x.edu,#\n",
            "brightspace.csv",
            ("klee", "77", "k@x.edu", None),
        ),
        (
            "First name,Last name,Email address,Groups\nKim,Lee,k@x.edu,B\n",
            "moodle.csv",
            ("k@x.edu", None, "k@x.edu", "B"),
        ),
        (
            '"Last Name"\t"First Name"\t"Username"\t"Student ID"\n"Lee"\t"Kim"\t"klee"\t"77"',
            "gc.xls",
            ("klee", "77", None, None),
        ),
        (
            "Benutzername;Name;Vorname;Matrikelnummer\nklee;Lee;Kim;77\n",
            "ilias.csv",
            ("klee", "77", None, None),
        ),
        ("Prénom;Nom;Adresse de courriel\nKim;Lee;k@x.fr\n", "liste.csv", ("k@x.fr", None, "k@x.fr", None)),
    ],
)
def test_class_lists_as_campus_systems_write_them(read, content, name, kept):
    (login,) = read(content, name, "utf-16").logins
    assert (login.username, login.student_number, login.email, login.section) == kept
    assert login.name == "Kim Lee"


def test_a_column_can_be_named_and_the_others_are_listed(tmp_path):
    (path := tmp_path / "class.csv").write_text("Wer;Kennung;User;Raum\nKim;klee;9;1\n")
    roster = read_roster(path, columns={"username": "kennung", "name": "Wer"})
    assert [(p.username, p.name) for p in roster.logins] == [("klee", "Kim")]
    assert roster.unused == ["User", "Raum"]
    with pytest.raises(InputError, match="no column is headed `Who`"):
        read_roster(path, columns={"name": "Who"})
    with pytest.raises(InputError, match="no field login"):
        read_roster(path, columns={"login": "Kennung"})


def test_a_list_with_too_many_rows_is_refused_unread(read):
    with pytest.raises(InputError, match="more than 200,000 rows"):
        read("username\n" + "u\n" * 200_001)
    with pytest.raises(InputError, match="more than 200,000 rows"):
        read("- username: u\n" * 200_001, "accounts.yaml")
    assert len(read("username,name\nu,U\n" + ",\n" * 200_001).logins) == 1


def test_registration_files_give_the_same_teams_in_any_order(read):
    listed = [
        {
            "id": "1",
            "name": "Ants",
            "icpc_id": 501,
            "organization_id": "u",
            "group_ids": ["n"],
            "location": {"description": "B7"},
        },
        {
            "id": "2",
            "name": "Bees",
            "hidden": False,
            "group_ids": ["n", "x"],
            "location": {"x": 1, "y": 2.5, "rotation": 90},
        },
    ]
    rosters = [
        read(json.dumps(listed), "export.json"),
        read('[{"id": "n", "name": "North"}, {"id": "x", "name": "Staff", "hidden": true}]', "groups.json"),
        read('[{"id": "u", "name": "U", "formal_name": "University"}]', "organizations.json"),
    ]
    for order in itertools.permutations(rosters):
        made, teams, organizations = contest(), {}, []
        for roster in order:
            made = with_groups(made, roster)
            teams |= changed_teams(made, teams, organizations, roster)
            organizations += roster.organizations
        assert made.groups == (TeamGroup("n", "North"), TeamGroup("x", "Staff", hidden=True))
        assert list(teams.values()) == [
            Team("1", "Ants", "University", organization_id="u", groups=("n",), icpc_id="501", seat="B7"),
            Team("2", "Bees", hidden=True, groups=("n", "x"), position=(1, 2.5, 90)),
        ]


def test_teams_tsv_and_groups_tsv(read):
    roster = read("teams\t1\n4\t501\t7\tAnts\tThe University\tU\tnld\tINST-9\n", "teams.tsv")
    assert [(t.id, t.icpc_id, t.groups, t.name, t.organization_id) for t in roster.teams] == [
        ("4", "501", ("7",), "Ants", "INST-9")
    ]
    assert roster.organizations == [Organization("INST-9", "U", "The University", "NLD", "INST-9")]
    assert read("File_Version\t1\n7\tNorth\n", "groups.tsv").groups == [TeamGroup("7", "North")]


def test_what_an_accounts_file_says_in_vain_is_named(read):
    roster = read("- {username: wall, type: public}\n- {username: team1, ip: 10.0.0.1}", "accounts.yaml")
    assert (roster.skipped, roster.unused) == (["wall"], ["ip"])


def test_balloon_runners_and_tools_have_their_own_roles(read):
    roster = read("- {username: b, type: balloon}\n- {username: c, type: api_reader}", "accounts.yaml")
    assert ([login.role for login in roster.logins], roster.teams) == (["runner", "observer"], [])


def test_nearly_equal_names_are_pointed_out():
    before = {"1": Team("1", "Otters"), "2": Team("2", "Ann"), "5": Team("5", "a b"), "6": Team("6", "ab")}
    assert lookalikes(before, {"3": Team("3", "otters."), "4": Team("4", "Ann")}) == [
        '"Otters" and "otters."'
    ]


def test_a_workbook_of_grades_keeps_text_as_text_and_scores_as_numbers():
    table = [["username", "name", "rank", "A"], ["007", "=1+1", None, 12.5], ["1-2", "", 1, 0]]
    book = CalamineWorkbook.from_filelike(io.BytesIO(as_workbook({"Grades": table})))
    assert book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:] == [
        ["007", "=1+1", "", 12.5],
        ["1-2", "", 1, 0],
    ]


def test_grades_have_a_row_for_everyone_and_names_stay_text():
    teams = [Team("t", '=1+1, "x"\ty'), Team("idle", "Zoë"), Team("d", "d", disqualified=True)]
    board = played(contest(), ("t", "b", 7, "AC"), teams=teams).jury
    table = grades(
        board, [Member("bob", "@Bob", "t"), Member("ann", "Ann", "t"), Member("zoe", "Zoë", "idle")]
    )
    sheet = as_csv(table)
    assert sheet.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(sheet.decode("utf-8-sig")))) == [
        ["username", "name", "team_id", "team", "status", "rank", "solved", "penalty", "A", "B"],
        ["ann", "Ann", "t", '\'=1+1, "x"\ty', "official", "1", "1", "7", "0", "1"],
        ["bob", "'@Bob", "t", '\'=1+1, "x"\ty', "official", "1", "1", "7", "0", "1"],
        ["zoe", "Zoë", "idle", "Zoë", "official", "2", "0", "0", "0", "0"],
        ["", "", "d", "d", "disqualified", "", "0", "0", "0", "0"],
    ]
