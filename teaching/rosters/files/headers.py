"""The headings that learning platforms and people give to a roster's columns, and which line holds them."""

import re
from collections.abc import Sequence

from teaching.rosters.files.cells import fold, like_email, like_name, like_username, mostly
from teaching.rosters.files.results import Line
from teaching.rosters.files.standing import FLAGS

EXPORT_HEADERS = ("Username", "E-mail", "First name", "Last name", "Role")
ROLES = ("user", "manager", "assistant", "candidate")
_SEARCHED_LINES = 60

_SPELLINGS = {
    "username": """username, user, login, login id, login name, SIS login id, user login, netid, uid, account,
        account name, sAMAccountName, nome utente, utente, Benutzername, Benutzer, Benutzerkennung, Nutzername,
        Nutzerkennung, Kennung, Anmeldename, nom d'utilisateur, nom utilisateur, utilisateur, identifiant,
        identifiant de connexion, nombre de usuario, usuario, nome de usuário, nome de utilizador, gebruikersnaam,
        identificação de usuário, nom d'usuari, nazwa użytkownika, uživatelské jméno, användarnamn, brugernavn,
        brukernavn, käyttäjätunnus, felhasználónév, kullanıcı adı, логин, имя пользователя, όνομα χρήστη, ユーザ名,
        用户名, nume de utilizator, ім'я входу, naudotojo vardas, 사용자 아이디, اسم المستخدم""",
    "email": """e-mail, e-mails, mail, e-mail address, e-mail addresses, mail address, e-mail id, primary e-mail,
        student e-mail, user e-mail, university e-mail, school e-mail, institutional e-mail, indirizzo e-mail,
        indirizzo mail, posta elettronica, indirizzo di posta elettronica, e-mail istituzionale, E-Mail-Adresse,
        Mailadresse, courriel, adresse de courriel, adresse courriel, adresse e-mail, adresse mail,
        adresse électronique, mél, correo, correo electrónico, dirección de correo, dirección de correo electrónico,
        dirección e-mail, correo institucional, endereço de e-mail, e-mailadres, adres e-mail,
        adreça electrònica, e-mailová adresa, e-postadress, e-postadresse, e-post, sähköposti, sähköpostiosoite,
        e-mail cím, adresă de e-mail, e-posta, e-posta adresi, адрес электронной почты, електронна пошта,
        διεύθυνση ηλεκτρονικού ταχυδρομείου, メールアドレス, 电子邮件地址, 電子郵件, 이메일 주소,
        enderezo de correo, el. pašto adresas, διεύθυνση ηλε.ταχυδρομείου, عنوان البريد الإلكتروني""",
    "first_name": """first name, first names, first, given name, given names, forename, student first name, Vorname,
        Vornamen, prénom, prénoms, nombre de pila, nombres, primeiro nome, voornaam, imię, nome próprio, křestní jméno,
        krstné meno, förnamn, fornavn, etunimi, keresztnév, utónév, prenume, nama depan, 名, 名字, الاسم الأول,
        שם פרטי, μικρό/βαπτιστικό όνομα""",
    "last_name": """last name, last, surname, family name, student last name, cognome, Nachname, Familienname,
        nom de famille, apellido, apellidos, sobrenome, achternaam, nazwisko,
        cognome inserito dal docente, apelido, apelidos, último nome, cognoms, příjmení, priezvisko, efternamn,
        efternavn, etternavn, sukunimi, vezetéknév, nume de familie, prezime, priimek, soyad, soyadı, nama belakang,
        nama akhir, фамилия, прізвище, επώνυμο, επίθετο, 姓, 姓氏, 성, الاسم الأخير, اسم العائلة, שם משפחה,
        pavardė""",
    # One of the two names beside a column for the other, and the whole name on its own.
    "name": "name, nome, nom, nombre, naam, jméno, meno, namn, navn, nume, ime, ad, adı, имя, ім'я, όνομα, 이름, "
    "vardas",
    "full_name": """full name, student, student name, display name, sortable name, participant, nome completo,
        nome e cognome, nome cognome, studente, vollständiger Name, Teilnehmer, nom complet, prénom nom, étudiant,
        nombre completo, nombre y apellidos, estudiante, alumno, first name surname, first name last name""",
    "last_first": """cognome e nome, cognome nome, nominativo, nom prénom, nom et prénom, Name Vorname,
        Nachname Vorname, apellidos y nombre, apellidos nombre, last name first name""",
    "matricola": "matricola",
    "id": "id, user id",
    "number": """student id, student number, student no, id number, SIS user id, OrgDefinedId, matriculation number,
        registration number, numero di matricola, codice identificativo, Matrikelnummer, Matrikelnr, Matrikel,
        Matr.-Nr., ID-Nummer, numéro étudiant, numéro d'étudiant, numéro d'identification, matricule, número de id,
        matrícula""",
    "role": """role, roles, role1, course role, user role, role name, enrollment type, enrolment type, ruolo, ruoli,
        Rolle, Rollen, rol, papel, papéis, rola, roll, roller, rooli, roolit, роль, роли, rols, roluri,
        papéis atribuídos, ролі, ρόλος, ρόλοι, vaidmuo, vaidmenys, ロール, 角色, 역할, الدور, الأدوار""",
    "status": """status, state, enrollment status, enrolment status, enrollment state, enrolment state, enrl status,
        registration status, reg status, student status, course status, user status, account status, roster status,
        stato, stato iscrizione, statut, état, estado, situação, Teilnahmestatus, Anmeldestatus, Belegstatus,
        estatus, estat, durum, būsena, κατάσταση, состояние, статус, ステータス, 状态, 상황, حالة, """
    + ",".join(FLAGS),
    "end_of_line": "End-of-Line Indicator",
}
_MEANINGS = {fold(spelling): meaning for meaning, listed in _SPELLINGS.items() for spelling in listed.split(",")}
#: Meanings of columns that name nobody.
ASIDE = {None, "secret", "private", "role", "status"}
NAMES = ("name", "full_name", "last_first", "first_name", "last_name")
ALSO_USERNAMES = {"user", "account", "utente", "benutzer", "utilisateur", "usuario"}
# Best first: beside a column of teams, a column of groups is more likely the class's sections.
_GROUPS = """team, teams, team name, squadra, équipe, equipo, group name, group, groups, group code, project group,
    lab group, gruppo, gruppi, Gruppe, Gruppen, Gruppenname, groupe, groupes, grupo, grupos, groep, groepen, grupa,
    grupy, grupp, grupper"""
_ALSO_NAMES = {"ad", "adi", "ime", "meno"}
_BRACKETS = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_GRADE = re.compile(r"\(\d+\)$|\|\d+$|<numeric", re.I)
_SECRET = re.compile(
    "passw|passphrase|passcode|pwd|^pass$|^pw$|^pin(code)?$|kennwort|motdepasse|^mdp$|contrasena|^clave($|de)|^senha"
    "|wachtwoord|haslo|paroladordine|secret|token|apikey|accesscode"
)
_PRIVATE = re.compile(
    "birth|^dob$|nascita|geburt|naissance|nacimiento|phone|telefon|mobile|cellulare|fiscale|^ssn$|^dni$|iban|passport"
    "|grade|score|^voto|^note$|^nota$|gender|^sex|geschlecht"
)
_SOMEBODY_ELSE = re.compile(
    "recovery|secondary|alternat|parent|guardian|manager|teacher|tutor|advis|supervis|instructor|docente|dozent"
    "|betreuer|eltern|recuper|secours|enseignant|profesor"
)


def meaning(header: str) -> str | None:
    """A key of the spellings above, `secret`, `private` (never used or kept), or None."""
    if not header or len(header) > 120:
        return None
    folded = fold(header)
    if _SECRET.search(folded):
        return "secret"
    if _GRADE.search(header) or _PRIVATE.search(folded):
        return "private"
    if folded not in _MEANINGS and _SOMEBODY_ELSE.search(folded):
        return "private"
    return _MEANINGS.get(folded) or _MEANINGS.get(fold(_BRACKETS.sub("", header)))


def group_position(headers: Sequence[str]) -> int | None:
    """The column that says which group each person is in."""
    folded = [fold(header) for header in headers]
    return next((folded.index(word) for word in map(fold, _GROUPS.split(",")) if word in folded), None)


def is_export(headers: Sequence[str]) -> bool:
    return sorted(fold(header) for header in headers if header) == sorted(map(fold, EXPORT_HEADERS))


def heading_count(cells: Sequence[str]) -> int:
    """How many different things about a person these cells name, taken as headings."""
    if any(map(like_email, cells)):
        return 0
    return len({meaning(cell) for cell in cells[:60]} - ASIDE)


def find_header(lines: Sequence[Line]) -> int | None:
    """The index of the line of headings."""
    lines = lines[:_SEARCHED_LINES]
    counts = [heading_count([cell.strip() for cell in line.cells]) for line in lines]
    if not any(counts):
        return None
    widths = [sum(1 for cell in line.cells if cell.strip()) for line in lines]
    if max(counts) > 1:
        return next(at for at, count in enumerate(counts) if count > 1 and (count == max(counts) or count > 2))
    # One known word is weak evidence: it may be a title, or somebody whose username is "student".
    for at, line in enumerate(lines):
        if counts[at] and (widths[at] > 1 or max(widths[at:]) == 1):
            return None if _is_person(line, lines[at + 1 :]) else at
        if like_email(line.cells[0].strip()) or like_username(line.cells[0].strip()):
            break
    return None


def _is_person(line: Line, below: Sequence[Line]) -> bool:
    """Whether the one known word on this line is a value like those below it, as in a list that starts `student`."""
    cells = [cell.strip() for cell in line.cells]
    position, word = next((at, cell) for at, cell in enumerate(cells) if meaning(cell) not in ASIDE)
    if fold(word) in _ALSO_NAMES:
        return True
    if not (word.islower() and word.isalnum() and (meaning(word) in NAMES or word in ALSO_USERNAMES)):
        return False
    others = [cell for cell in cells if cell and cell != word]
    column = [cell for other in below for cell in map(str.strip, other.cells[position : position + 1]) if cell]
    if others and column and not all(map(like_name, others)):  # Headings are written alike.
        return False
    return not column or mostly(lambda cell: like_username(cell) or (like_email(cell) and " " not in cell), column)
