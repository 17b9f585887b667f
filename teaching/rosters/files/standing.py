"""What a Status or Role column says of a person: that they have left the course, or that they teach it."""

import re

from teaching.rosters.files.cells import fold


def _any_of(words: str) -> str:
    return "|".join(map(fold, words.split(",")))


# The starts of words, as `fold` spells them. Only known words may go before one, since "Registered from waitlist"
# and "Not dropped" say the opposite.
_LEFT = re.compile(
    "(user|student|account|enroll?ment|registration|course|class|web|late|medical|admin(istrative(ly)?)?"
    "|official(ly)?|on(the)?|auf(der)?|en|sur|dad[oa]de){0,3}"
    "(drop|withdr|waitlist|waiting|suspend|delet|inactive|notcurrent|cancel|unenrol|disenrol|notenrol|deregist|removed"
    "|reject|declined|denied|disabled|deactiv|expired|unavailable"
    "|abgemeldet|abgelehnt|storniert|warteliste|gesperrt|geloscht|inaktiv|exmatrikuliert|zuruckgetreten"
    "|ritirat|sospes|eliminat|inattiv|rinunci|annullat|listadattesa|inlistadattesa"
    "|abandon|desinscri|supprime|inacti[fv]|annule|listedattente|demission"
    "|baja(?!california)|retirad|eliminad|anulad|listadeespera|suspens|inativ|desist|trancad|excluid"
    "|uitgeschreven|geschorst|wachtlijst|verwijderd"
    "|(not|non|no|nicht|niet|nao|pas)(activ[eoa]|acti[ue]?f?|attiv[oa]|ativ[oa]|aktiv|ac?tual|actuel)$|suspes|"
    + _any_of(
        "nu este actual, spärrad, ej för närvarande, zawieszon, nieaktualn, askıya, güncel değil, sulaikyta,"
        "neleistina, σε αναστολή, μη σύγχρον, заблок, не текущ, не поточн,"
        "一時停止, 現在なし, 已暂停, 无当前, 非当前, 유보, معلق, ليس جاريا"
    )
    + ")"
)
_TEACHES = re.compile(
    "teach|instructor|professor|lecturer|tutor(?!ial)|assistant|^(ta|p|t)$|^taenrol|manager|faculty|staff|owner"
    "|grader|designer|builder|coordinator|demonstrator|admin|docent|dozent|trainer|lehr(?!amt|ling)|enseignant"
    "|professeur|formateur|profesor|leraar|prowadzac|nauczyciel|opettaja|larare|laerer|ucitel|"
    + _any_of(
        "formator, öğretmen, eğitimci, dėstytojas, διδάσκων, преподаватель, учитель, ассистент, викладач, асистент,"
        "教師, 教师, 선생님, معلم"
    )
)
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n"}
#: Headings under which a plain yes or no says that someone has left.
FLAGS = {
    **dict.fromkeys(("suspended", "deleted", "dropped", "withdrawn", "waitlisted", "enrolstatus1"), _YES),
    **dict.fromkeys(("active", "enrolled", "enabled", "accountenabled", "available", "availability"), _NO),
}


def has_left(heading: str, cell: str) -> bool:
    return fold(cell) in FLAGS.get(fold(heading), ()) or bool(_LEFT.match(fold(cell)))


def teaches(cell: str) -> bool:
    return bool(_TEACHES.search(fold(cell)))
