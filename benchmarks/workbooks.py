"""Time and peak memory of reading large and hostile workbooks: `python -m benchmarks.workbooks`. It needs no server."""

import io
import multiprocessing
import resource
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from openpyxl import Workbook

from teaching.rosters import files

CAP = 150 * 10**6  # on the address space that the reading process may add, and its child may have


def xlsx(rows: bytes, styles: bytes = b"") -> bytes:
    """A workbook with this XML as its sheet's rows, and after its first style."""
    empty, output = io.BytesIO(), io.BytesIO()
    Workbook().save(empty)
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            part = source.read(name).replace(b"</cellXfs>", styles + b"</cellXfs>")
            if "worksheets/" in name:
                part = b"<worksheet><sheetData>%s</sheetData></worksheet>" % rows
            target.writestr(name, part)
    return output.getvalue()


def ods(rows: bytes) -> bytes:
    output, kind = io.BytesIO(), "application/vnd.oasis.opendocument.spreadsheet"
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = b'<table:table table:name="Sheet">%s</table:table>' % rows
        archive.writestr("content.xml", b"<office:document-content>%s</office:document-content>" % table)
    return output.getvalue()


def xlsx_row(*cells: str, more: bytes = b"") -> bytes:
    texts = (f'<c t="inlineStr"><is><t>{cell}</t></is></c>'.encode() for cell in cells)
    return b"<row>%s%s</row>" % (b"".join(texts), more)


def ods_row(*cells: str, more: bytes = b"", times: int = 1) -> bytes:
    texts = map('<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format, cells)
    start = b'<table:table-row table:number-rows-repeated="%d">' % times
    return start + "".join(texts).encode() + more + b"</table:table-row>"


def whole_class(row: Callable[..., bytes], count: int = files.MAX_ROWS, more: bytes = b"") -> bytes:
    rows = [row("Username", "E-mail", "First name", "Last name", "Group")]
    rows += (row(f"s{n}", f"s{n}@example.org", "Zoë", "van der Berg", "Lab A", more=more) for n in range(count))
    return b"".join(rows)


_GAP = b'<table:table-cell table:number-columns-repeated="16000"/>'
_FAR = b'<table:table-cell office:value-type="float" office:value="1"/>'
_TWO = whole_class(xlsx_row, 2)
CASES: dict[str, Callable[[], bytes]] = {
    "20,000 rows, XLSX": lambda: xlsx(whole_class(xlsx_row)),
    "20,000 rows, ODS": lambda: ods(whole_class(ods_row)),
    "20,000 rows of 25 columns": lambda: xlsx(whole_class(xlsx_row, more=b"<c><v>7.5</v></c>" * 20)),
    "20,000 rows of 50 columns": lambda: xlsx(whole_class(xlsx_row, more=b"<c><v>7.5</v></c>" * 45)),
    "20,000 rows, and a cell in column 49": lambda: xlsx(
        whole_class(xlsx_row, 19_999) + b'<row r="20001"><c r="AW20001"><v>1</v></c></row>'
    ),
    "3.5 million empty cells in a row": lambda: xlsx(_TWO + b"<row>%s</row>" % (b"<c/>" * 3_500_000)),
    "400,000 styles": lambda: xlsx(_TWO, b'<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>' * 400_000),
    "Two distant cells, XLSX": lambda: xlsx(xlsx_row("a") + b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
    "Two distant cells, ODS": lambda: ods(ods_row("a") + ods_row(times=1_000_000) + ods_row(more=_GAP + _FAR)),
    "A long text repeated, ODS": lambda: ods(ods_row("a" * 9_000, "b" * 9_000, times=20_000)),
    "12 million empty cells": lambda: xlsx(_TWO + b"<row>%s</row>" % (b"<c/>" * 1_000) * 12_000),
    "A wide CSV file in one column": lambda: xlsx(xlsx_row("Username,Email") + xlsx_row("s1" + ",ab" * 160) * 20_000),
    "1,000 columns of words": lambda: xlsx(xlsx_row(*["Abcdefghijklmnopqr"] * 1_000) * 400),
    "Long words, then empty cells": lambda: xlsx(
        xlsx_row(*["Abcdefghij" * 25] * 50) * 800 + b"<row>%s</row>" % (b"<c/>" * 1_000) * 5_000
    ),
}


def _status(name: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))


def _measure(name: str, data: bytes) -> None:
    settings.configure(USE_I18N=False)
    resource.setrlimit(resource.RLIMIT_AS, (_status("VmSize") + CAP,) * 2)
    before, start, used = _status("VmRSS"), time.monotonic(), time.process_time()
    try:
        outcome = f"{len(files.read(data).people):,} people"
    except (files.Unreadable, files.Ambiguous) as refusal:
        outcome = str(refusal)[:40]
    child = resource.getrusage(resource.RUSAGE_CHILDREN)  # Its peak is never given as less than this process's size.
    seconds, processor = time.monotonic() - start, child.ru_utime + child.ru_stime + time.process_time() - used
    memory = f"child {child.ru_maxrss * 1024 / 1e6:3.0f} MB, then here +{(_status('VmHWM') - before) / 1e6:2.0f} MB"
    print(f"{name:38}{seconds:4.1f} s, CPU {processor:.1f} s; {memory}; {outcome}")


def main() -> None:
    for name, build in CASES.items():
        process = multiprocessing.get_context("spawn").Process(target=_measure, args=(name, build()))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
