"""`make messages`: bring the catalogues up to date with the source, compile them, and say what is left to do.

A language that is named, as in `make messages ARGS=fr`, gets a new catalogue.
"""

import gettext
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import polib

ROOT = Path(__file__).parents[2]
LOCALE = ROOT / "portal/locale"
SOURCES = ("portal", "addons", "teaching", "tenants", "workspaces", "core", "templates")
PLACEHOLDER = r"%\(\w+\)[-.\d]*[a-z]|%[-.\d]*[sdrf%]|\{\w*(?:[!:][^}]*)?\}"
MARKUP = r"</?[a-z][^<>]*>|&\w+;|[<>`\n]"  # a line break ends the subject of a mail


def path_of(language, folder=LOCALE):
    return folder / language / "LC_MESSAGES/django.po"


def shipped():
    return sorted(path.parts[-3] for path in LOCALE.glob("*/LC_MESSAGES/django.po"))


def extract(folder, language="it"):
    """An empty catalogue of today's texts, and any warnings. Django writes beside each template, hence the copy."""
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "locale", "static"))
    (folder / "locale").mkdir()
    command = [sys.executable, "-P", "-m", "django", "makemessages", "--locale", language, "--add-location=file"]
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    said = subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    return path_of(language, folder / "locale"), re.sub("processing locale .*", "", said).strip()


def update(path, empty):
    if not path.exists():
        new = polib.pofile(empty)
        new.header, new.metadata_is_fuzzy = "", False
        kept = ("MIME-Version", "Content-Type", "Content-Transfer-Encoding", "Plural-Forms")
        new.metadata = {"Project-Id-Version": "tenant-portal", "Language": path.parts[-3]}
        new.metadata |= {name: value for name, value in polib.pofile(empty).metadata.items() if name in kept}
        path.parent.mkdir(parents=True)
        new.save(path)
    merge = ["msgmerge", "--quiet", "--no-fuzzy-matching", "--no-wrap", path, empty]
    merged = re.sub(rb'"POT-Creation-Date: .*\n', b"", subprocess.check_output(merge), count=1)
    path.write_bytes(subprocess.check_output(["msgattrib", "--no-obsolete", "--no-wrap"], input=merged))
    subprocess.run(["msgfmt", "--output-file", path.with_suffix(".mo"), path], check=True)


def problems(path, empty):
    """What is wrong with a catalogue, a line for each."""
    catalogue, wanted = polib.pofile(path), {_key(entry) for entry in polib.pofile(empty)}
    forms = int(re.search(r"nplurals=(\d+)", catalogue.metadata["Plural-Forms"])[1])
    found = [f"missing: {key[1]}" for key in wanted - {_key(entry) for entry in catalogue}]
    for entry in catalogue:
        if fault := "stale" if entry.obsolete or _key(entry) not in wanted else _fault(entry, forms):
            found.append(f"{fault}: {entry.msgid}")
    if _compiled(path.with_suffix(".mo")) != _to_compile(catalogue):
        found.append("not compiled: django.mo differs from django.po")
    return sorted(found)


def _key(entry):
    return entry.msgctxt, entry.msgid, entry.msgid_plural


def _fault(entry, forms):
    texts = list(entry.msgstr_plural.values()) if entry.msgid_plural else [entry.msgstr]
    if not all(texts):
        return "missing"
    if entry.fuzzy:
        return "fuzzy"
    if entry.msgid_plural and len(texts) != forms:
        return "plural forms"
    for number, text in enumerate(texts):
        originals = [entry.msgid_plural] if number else filter(None, [entry.msgid, entry.msgid_plural])
        if not (alike := [one for one in originals if _placeholders(one) == _placeholders(text)]):
            return "placeholders"
        if sorted(re.findall(MARKUP, text)) not in [sorted(re.findall(MARKUP, one)) for one in alike]:
            return "markup"
        if text.count('"') > alike[0].count('"'):  # templates do not escape a translation, so it would end an attribute
            return "markup"
    return None


def _placeholders(text):
    """Those with a name may move and repeat. The others keep their order, and a stray % counts as one."""
    found = re.findall(f"{PLACEHOLDER}|%", text)
    named = {one for one in found if re.match(r"%\(|\{\w", one)}
    return named, [one for one in found if one not in named]


def _compiled(path):
    if not path.exists():
        return None
    with path.open("rb") as file:
        read = gettext.GNUTranslations(file)
    return read.info().get("plural-forms"), {key: text for key, text in read._catalog.items() if key}


def _to_compile(catalogue):
    texts = {}
    for entry in catalogue.translated_entries():
        key = entry.msgid_with_context
        texts |= {(key, number): text for number, text in entry.msgstr_plural.items()} or {key: entry.msgstr}
    return catalogue.metadata["Plural-Forms"], texts


def main(new):
    if not shutil.which("xgettext"):
        sys.exit("`make messages` needs GNU gettext. On Debian: apt install gettext")
    for language in dict.fromkeys([*shipped(), *new]):
        with tempfile.TemporaryDirectory() as folder:
            empty, warnings = extract(Path(folder), language)
            update(path_of(language), empty)
            found = problems(path_of(language), empty)
        print(*filter(None, [warnings, f"{path_of(language).relative_to(ROOT)}: {len(found)} to do"]), sep="\n")
        for line in found[:20]:
            print(f"  {line[:116]}")


if __name__ == "__main__":
    main(sys.argv[1:])
