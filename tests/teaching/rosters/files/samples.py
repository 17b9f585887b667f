"""Builds roster files of invented people."""

import csv
import io

from openpyxl import Workbook

from teaching.rosters.files import read


def people(data, **options):
    roster = read(data, **options)
    assert roster.problems == []
    return [(row.username, row.email, row.first_name, row.last_name) for row in roster.people]


def problems(data):
    return {row.line: row.problem for row in read(data).problems}


def text(rows, separator=",", ending="\n", quoting=csv.QUOTE_MINIMAL):
    output = io.StringIO()
    csv.writer(output, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return output.getvalue()


def workbook(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()
