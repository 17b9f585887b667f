import json

import pytest

from teaching.rosters.files import Ambiguous, Table, read
from tests.teaching.rosters.files.samples import people, problems

BOTH = ("mlind", "mia.lind@example.org", "Mia", "Lind")
LOGIN = ("mlind", None, "Mia", "Lind")
ADDRESS = (None, "mia.lind@example.org", "Mia", "Lind")
UUID = "c41d7a90-52be-4c6f-9a10-7be2f0d3a551"

LAYOUTS = {
    "moodle": ("First name,Surname,ID number,Email address,Groups\nMia,Lind,4711,Mia.Lind@example.org,A", ADDRESS),
    "italian": ("Nome,Cognome,Indirizzo email,Gruppi\nMia,Lind,mia.lind@example.org,", ADDRESS),
    "german": ("Name;Vorname;Matrikelnummer;E-Mail-Adresse\nLind;Mia;4711;mia.lind@example.org", ADDRESS),
    "french": ("Prénom;Nom;Nom d’utilisateur;Adresse de courriel\nMia;Lind;mlind;mia.lind@example.org", BOTH),
    "spanish": ("Nombre,Apellido(s),Usuario,Dirección de correo\nMia,Lind,mlind,mia.lind@example.org", BOTH),
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Login (81)\n,,,,,Manual Posting\n    Points Possible,,,,,5\n"
        f'"Lind, Mia",88,0041,mlind,A,4\n"Studente, Prova",90,,{"5f" * 20},A,',
        LOGIN,
    ),
    "canvas reordered": ("Quiz,SIS Login ID,Student\n5,,Points\xa0Possible\nMuted,,\n4,mlind,Mia Lind", LOGIN),
    "canvas with two name columns": ("LastName;FirstName;ID;SIS Login ID\nLind;Mia;88;mlind", LOGIN),
    "blackboard": (
        "Last Name\tFirst Name\tUsername\tStudent ID\tQuiz [Total Pts: 10] |1\nLind\tMia\tmlind\t007\t3\n"
        "Bo_PreviewUser\tAl\tabo_previewuser\t\t",
        LOGIN,
    ),
    "brightspace": ("OrgDefinedId,Username,End-of-Line Indicator\n#1,#mlind,#", ("mlind", None, None, None)),
    "brightspace by ID": ("OrgDefinedId,End-of-Line Indicator\n#00246,#", ("00246", None, None, None)),
    "google": (
        "First Name [Required],Last Name [Required],Recovery Email,Email Address [Required],Password [Required]\n"
        "Mia,Lind,home@example.com,mia.lind@example.org,hunter",
        ADDRESS,
    ),
    "classroom": (
        "Last Name,First Name,Email Address,Essay\nDate,,,3 Oct\nPoints,,,100\nClass average,,,80\n"
        "Lind,Mia,mia.lind@example.org,80",
        ADDRESS,
    ),
    "crownlabs": (
        "MATRICOLA,COGNOME - (*) Inserito dal docente,NOME,EMAIL\n654321,LIND (*),MIA,m@example.org",
        ("s654321", "m@example.org", "MIA", "LIND"),
    ),
    "crownlabs scripts": (
        "Username,Email,Last name,First name,Course (code)\nmlind,mia.lind@example.org,Lind,Mia,net",
        BOTH,
    ),
    "id and email": ("id, email \ns1, a@example.org", ("s1", "a@example.org", None, None)),
    "surname first": ("Cognome e nome;Email\nLind Mia;mia.lind@example.org", ADDRESS),
    "login is an address": (
        'Student,ID,SIS Login ID\n"Lind, Mia",711,Mia.Lind@example.org',
        ("mia.lind@example.org", "mia.lind@example.org", "Mia", "Lind"),
    ),
    "entra": (f"displayName,surname,mail,givenName,id\nMia Lind,Lind,mia.lind@example.org,Mia,{UUID}", ADDRESS),
    "uid is a key": (f"uid,Name,Email\n{UUID},Mia Lind,mia.lind@example.org", ADDRESS),
    "no headings, a key": (f"{UUID},Mia Lind,mia.lind@example.org", ADDRESS),
    "one column": ("Networks 2027\nE-mail\nMia Lind <mia.lind@example.org>", ADDRESS),
    "no headings": ("Lind,Mia,mlind,mia.lind@example.org", BOTH),
    "no headings, whole name": ("1\tMia Lind\tmia.lind@example.org", ADDRESS),
    "no headings, title": ("Networks 2027\nLind;Mia;mia.lind@example.org", ADDRESS),
    "unknown language": ("Abizena;Izena;Helbidea\nLind;Mia;mia.lind@example.org", ADDRESS),
}


@pytest.mark.parametrize(("data", "person"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_its_one_person(data, person):
    assert people(data) == [person]


def test_the_matricola_prefix_is_a_setting_and_only_for_crownlabs():
    assert people(LAYOUTS["crownlabs"][0], matricola_prefix="")[0][0] == "654321"
    assert people("Username,Nome,Cognome,Email\n654321,Mia,Lind,m@example.org")[0][0] == "654321"


def test_used_and_ignored_columns_are_named():
    roster = read(LAYOUTS["moodle"][0])
    assert roster.columns == {"first_name": 0, "last_name": 1, "email": 3}
    assert roster.ignored == ["ID number", "Groups"]


@pytest.mark.parametrize(
    "data",
    [
        "Email,E-Mail-Adresse\na@example.org,b@example.org",
        "a@example.org\ta@example.com\nb@example.org\tb@example.com",
        "mlind,net1\nabo,net2",
        "Lind,Mia,s1@example.org\nBo,Al,s2@example.org",
        "Student,ID,Section\nMia Lind,8812,A",
        "First name,Last name\nMia,Lind",
    ],
)
def test_unclear_columns_are_asked_about(data):
    with pytest.raises(Ambiguous) as question:
        read(data)
    assert len(question.value.choices) >= 2


def test_the_stored_table_is_read_again_with_the_chosen_columns():
    with pytest.raises(Ambiguous) as question:
        read("\nLind,Mia,s1@example.org\nBo,Al,s2@example.org")
    assert question.value.choices[0] == (0, "Column 1", ["Lind", "Bo"])
    assert question.value.suggested["email"] == 2
    table = Table.from_json(json.loads(json.dumps(question.value.table.to_json())))
    row = read(table, columns={"email": 2, "first_name": 1, "last_name": 0}).people[1]
    assert (row.line, row.email, row.first_name, row.last_name) == (3, "s2@example.org", "Al", "Bo")


@pytest.mark.parametrize(
    "columns", [{}, {"email": 9}, {"email": -1}, {"shoe": 0}, {"username": 1}, {"username": 0, "last_name": 0}]
)
def test_an_unusable_choice_asks_again(columns):
    with pytest.raises(Ambiguous):
        read("Login,Password\nmlind,hunter", columns=columns)


@pytest.mark.parametrize(
    "data",
    [
        "Login,Password,Email\nmlind,hunter,m@example.org",
        "Login;Initiales Kennwort;Geburtsdatum\nmlind;hunter;hunter",
        "Login,Password\nmlind,hunter\nabo,hunter,hunter",
        "Login,Last name,Password\nmlind,Lind,hunter\nabo,Bo,hunter\ncdu,hunter",
        "Password for all: hunter\nLogin,Email\nmlind,m@example.org",
        "Tunnus,Password\nmlind,hunter",
        "mlind,Xhunter7\nabo,hunter!Q2",
        "mlind,Xhunter7",
        "Email,Mail,Password\na@example.org,b@example.org,hunter",
    ],
)
def test_passwords_reach_nothing_that_is_shown_or_stored(data):
    try:
        result = read(data)
    except Ambiguous as question:
        result = question
    assert "hunter" not in f"{result!r} {result.table.to_json()}".lower()


def test_somebody_elses_address_is_never_taken():
    assert people("Username,Email (parent),Recovery Email\nmlind,p@example.org,r@example.org") == [
        ("mlind", None, None, None)
    ]


def test_a_username_that_is_also_a_heading_hides_nobody():
    assert [person[0] for person in people("mlind\nstudent\nabo\npage")] == ["mlind", "student", "abo", "page"]


def test_a_surname_that_resembles_a_heading_hides_nobody():
    assert [person[0] for person in people("Pinto,Ana,apinto\nBo,Al,abo")] == ["apinto", "abo"]


def test_a_person_without_username_or_address_is_a_problem():
    assert "neither" in problems("Last name,First name,Email\nBo,Al,\nLind,Mia,m@example.org")[2]


@pytest.mark.parametrize(
    "headings",
    [
        "Nome,Apelido,Endereço de e-mail",
        "Nom,Cognoms,Adreça electrònica",
        "Křestní jméno,Příjmení,E-mailová adresa",
        "Förnamn,Efternamn,E-postadress",
        "Fornavn,Etternavn,E-postadresse",
        "Etunimi,Sukunimi,Sähköpostiosoite",
        "Keresztnév,Vezetéknév,E-mail cím",
        "Prenume,Nume,Adresă de e-mail",
        "Adı,Soyadı,E-posta adresi",
        "Имя,Фамилия,Адрес электронной почты",
        "Όνομα,Επώνυμο,Διεύθυνση ηλεκτρονικού ταχυδρομείου",
        "Μικρό/Βαπτιστικό όνομα,Επώνυμο,Διεύθυνση ηλε.ταχυδρομείου",
        "Vardas,Pavardė,El. pašto adresas",
        "名,姓,メールアドレス",
        "이름,성,이메일 주소",
    ],
)
def test_names_are_found_under_headings_in_moodles_common_languages(headings):
    assert people(f"{headings}\nMia,Lind,s1@example.org") == [(None, "s1@example.org", "Mia", "Lind")]


def test_ignored_columns_that_look_like_names_are_pointed_out():
    roster = read("Izena,Abizena,Email,Taldea\nMia,Lind,a@example.org,Red\nAl,Bo,b@example.org,Red")
    assert [note.partition(". ")[0] for note in roster.notes[1:]] == [
        "“Izena” is ignored, but looks like names: “Mia”, “Al”",
        "“Abizena” is ignored, but looks like names: “Lind”, “Bo”",
    ]


@pytest.mark.parametrize("heading", ["Kood,Nimi,Hinne\n", "Kood,Name,Hinne\n", ""])
def test_a_column_of_short_ids_can_be_picked_and_one_of_marks_is_not_kept(heading):
    data = f"{heading}7,Mia Lind,5\n12,Al Bo,5\n130,Cy Du,4"
    with pytest.raises(Ambiguous) as question:
        read(data)
    assert [choice.position for choice in question.value.choices] == [0, 1]
    assert [person[0] for person in people(data, columns={"username": 0})] == ["7", "12", "130"]


@pytest.mark.parametrize("word", ["student", "name"])
@pytest.mark.parametrize("rest", ["", "\nabo\ncdu", ", abo, cdu", "\nabo@example.org"])
def test_a_list_may_start_with_a_username_that_is_also_a_heading(word, rest):
    roster = read(word + rest)
    assert roster.people[0].username == word and "If it is a heading" in roster.notes[-1]


@pytest.mark.parametrize(
    ("data", "first"),
    [
        ("student,Mia Lind\nabo,Al Bo", "student"),
        ("Adi,Cohen,acohen\nAl,Bo,abo", "acohen"),
        ("username\nabo", "abo"),
        ("User\nabo", "abo"),
        ("user,group\nabo,a", "abo"),
    ],
)
def test_one_known_word_is_a_heading_unless_it_is_like_the_cells_below(data, first):
    assert people(data)[0][0] == first


@pytest.mark.parametrize("heading", ["Username,Email", "Title" + "," * 999 + "\nUsername,Email" + ",Quiz" * 990])
def test_one_wide_line_does_not_widen_the_others(heading):
    roster = read(heading + "\nwide,w@example.org" + ",Zed" * 990 + "".join(f"\ns{n}," for n in range(500)))
    assert [row.username for row in roster.people][-500:] == [f"s{n}" for n in range(500)]
    assert sum(len(line.cells) for line in roster.table.lines) < 2_000
