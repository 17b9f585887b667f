from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import notify_field
from teaching.rosters import files

ENCODINGS = [
    ("", _("Detect")),
    ("utf-8", "UTF-8"),
    ("utf-16le", "UTF-16 LE"),
    ("utf-16be", "UTF-16 BE"),
    ("utf-32", "UTF-32"),
    ("windows-1252", _("Western European (windows-1252)")),
    ("macintosh", _("Western European (Mac Roman)")),
    ("cp850", _("Western European (DOS 850)")),
    ("iso-8859-15", _("Western European (iso-8859-15)")),
    ("windows-1250", _("Central European (windows-1250)")),
    ("iso-8859-2", _("Central European (iso-8859-2)")),
    ("windows-1257", _("Baltic (windows-1257)")),
    ("windows-1254", _("Turkish (windows-1254)")),
    ("windows-1253", _("Greek (windows-1253)")),
    ("windows-1251", _("Cyrillic (windows-1251)")),
    ("koi8-r", _("Cyrillic (koi8-r)")),
    ("windows-1255", _("Hebrew (windows-1255)")),
    ("windows-1256", _("Arabic (windows-1256)")),
    ("cp874", _("Thai (windows-874)")),
    ("windows-1258", _("Vietnamese (windows-1258)")),
    ("gb18030", _("Simplified Chinese (gb18030)")),
    ("big5", _("Traditional Chinese (big5)")),
    ("shift_jis", _("Japanese (shift_jis)")),
    ("euc-kr", _("Korean (euc-kr)")),
]


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Roster file"),
        help_text=_("CSV, TSV, XLSX, XLS or ODS, just as you downloaded it. Up to 20,000 rows and 10 MB."),
        required=False,
    )
    encoding = forms.ChoiceField(
        label=_("Encoding"),
        help_text=_("Choose one only if the preview showed names with wrong letters."),
        choices=ENCODINGS,
        required=False,
    )
    text = forms.CharField(
        label=_("Or paste a list"),
        help_text=_("Usernames, addresses, the recipients of a mail, or cells copied from a spreadsheet."),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
    )

    def clean(self) -> None:
        upload, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "").strip()
        if upload and text:
            raise forms.ValidationError(_("Choose a file or paste a list, not both."))
        if not upload and not text and not self.errors:
            raise forms.ValidationError(_("Choose a file, or paste a list."))


class ColumnsForm(forms.Form):
    LABELS = (_("Username"), _("E-mail address"), _("First name"), _("Last name"), _("Whole name"))

    def __init__(self, table: files.Table, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [
            ("", _("Not in the file")),
            *((one.position, f"{one.header}: {one.samples[0][:40]}") for one in table.choices),
        ]
        for field, label in zip(files.FIELDS, self.LABELS, strict=True):
            self.fields[field] = forms.TypedChoiceField(
                label=label, choices=choices, coerce=int, empty_value=None, required=False
            )

    @property
    def columns(self) -> dict[str, int]:
        return {field: position for field, position in self.cleaned_data.items() if position is not None}


class ConfirmImportForm(forms.Form):
    expect_removals = forms.IntegerField(
        label=_("To confirm, type how many people are removed"),
        min_value=0,
        widget=forms.NumberInput({"class": "count"}),
    )
    notify = notify_field()

    def __init__(self, *args: Any, removes: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        if not removes:
            del self.fields["expect_removals"]
