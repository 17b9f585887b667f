"""The headings that learning platforms and people give to a roster's columns, and which line holds them."""

import re
from collections.abc import Sequence

from teaching.rosters.files.cells import fold, like_email, like_username
from teaching.rosters.files.results import Line

EXPORT_HEADERS = ("Username", "E-mail", "First name", "Last name", "Role")
ROLES = ("user", "manager", "candidate")
_SEARCHED_LINES = 60

_SPELLINGS = {
    "username": """username, user, login, login id, login name, SIS login id, user login, netid, uid, account,
        account name, sAMAccountName, nome utente, utente, Benutzername, Benutzer, Benutzerkennung, Nutzername,
        Nutzerkennung, Kennung, Anmeldename, nom d'utilisateur, nom utilisateur, utilisateur, identifiant,
        identifiant de connexion, nombre de usuario, usuario, nome de usuário, nome de utilizador, gebruikersnaam""",
    "email": """e-mail, e-mails, mail, e-mail address, e-mail addresses, mail address, e-mail id, primary e-mail,
        student e-mail, user e-mail, university e-mail, school e-mail, institutional e-mail, indirizzo e-mail,
        indirizzo mail, posta elettronica, indirizzo di posta elettronica, e-mail istituzionale, E-Mail-Adresse,
        Mailadresse, courriel, adresse de courriel, adresse courriel, adresse e-mail, adresse mail,
        adresse électronique, mél, correo, correo electrónico, dirección de correo, dirección de correo electrónico,
        dirección e-mail, correo institucional, endereço de e-mail, e-mailadres, adres e-mail""",
    "first_name": """first name, first names, first, given name, given names, forename, student first name, Vorname,
        Vornamen, prénom, prénoms, nombre de pila, nombres, primeiro nome, voornaam, imię""",
    "last_name": """last name, last, surname, family name, student last name, cognome, Nachname, Familienname,
        nom de famille, apellido, apellidos, sobrenome, achternaam, nazwisko,
        cognome inserito dal docente""",
    # One of the two names beside a column for the other, and the whole name on its own.
    "name": "name, nome, nom, nombre, naam",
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
    "role": "role",
    "end_of_line": "End-of-Line Indicator",
}
_MEANINGS = {fold(spelling): meaning for meaning, listed in _SPELLINGS.items() for spelling in listed.split(",")}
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


def is_export(headers: Sequence[str]) -> bool:
    return sorted(fold(header) for header in headers if header) == sorted(map(fold, EXPORT_HEADERS))


def heading_count(cells: Sequence[str]) -> int:
    """How many different things about a person these cells name, taken as headings."""
    if any(map(like_email, cells)):
        return 0
    return len({meaning(cell) for cell in cells[:60]} - {None, "secret", "private", "role"})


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
            return at
        if like_email(line.cells[0].strip()) or like_username(line.cells[0].strip()):
            break
    return None
