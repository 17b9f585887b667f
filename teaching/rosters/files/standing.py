"""What a Status or Role column says of a person: that they have left the course, or that they teach it."""

import re

from teaching.rosters.files.cells import fold

# The starts of words, as `fold` spells them.
_LEFT = re.compile(
    "drop|withdr|waitlist|waiting|suspend|delet|inactive|notcurrent|cancel|unenrol|disenrol|notenrol|deregist|removed"
    "|reject|declined|denied|disabled|deactiv|expired|unavailable"
    "|abgemeldet|abgelehnt|storniert|warteliste|gesperrt|geloscht|inaktiv|exmatrikuliert|zuruckgetreten"
    "|ritirat|sospes|eliminat|inattiv|rinunci|annullat|listadattesa|inlistadattesa"
    "|abandon|desinscri|supprime|inacti[fv]|annule|listedattente|demission"
    "|baja(?!california)|retirad|eliminad|anulad|listadeespera|suspens|inativ|desist|trancad|excluid"
    "|uitgeschreven|geschorst|wachtlijst|verwijderd"
)
_TEACHES = re.compile(
    "teach|instructor|professor|lecturer|tutor|assistant|^(ta|p|t)$|^taenrol|manager|faculty|staff|owner|grader"
    "|designer|builder|coordinator|demonstrator|admin|docent|dozent|trainer|lehr|enseignant|professeur|formateur"
    "|profesor|leraar|prowadzac|nauczyciel|opettaja|larare|laerer|ucitel|преподаватель|учитель|教師|教师"
)
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
#: Headings under which a plain yes or no says that someone has left.
FLAGS = dict.fromkeys(("suspended", "deleted", "dropped", "withdrawn", "waitlisted"), _YES) | dict.fromkeys(
    ("active", "enrolled", "enabled", "accountenabled", "available", "availability"), _NO
)


def has_left(heading: str, cell: str) -> bool:
    if answers := FLAGS.get(fold(heading)):
        return fold(cell) in answers or bool(_LEFT.match(fold(cell)))
    return bool(_LEFT.match(fold(cell).removeprefix("user").removeprefix("student").removeprefix("on")))


def teaches(cell: str) -> bool:
    return bool(_TEACHES.search(fold(cell)))
