import polib
import pytest

from tests.languages import catalogues

MARK = "⟦"


@pytest.fixture(scope="session")
def marked_folder(tmp_path_factory):
    """A site's own catalogue, for a language that is not shipped. It puts each English text between ⟦ and ⟧."""
    catalogue, folder = polib.pofile(catalogues.path_of("de")), tmp_path_factory.mktemp("locale")
    for entry in catalogue:
        entry.flags = []
        if entry.msgid_plural:
            entry.msgstr_plural = {0: f"⟦{entry.msgid}⟧", 1: f"⟦{entry.msgid_plural}⟧"}
        else:
            entry.msgstr = f"⟦{entry.msgid}⟧"
    catalogues.path_of("sv", folder).parent.mkdir(parents=True)
    catalogue.save_as_mofile(catalogues.path_of("sv", folder).with_suffix(".mo"))
    return folder


@pytest.fixture
def marked(settings, marked_folder):
    """The code of that language."""
    settings.LOCALE_PATHS = [marked_folder]
    settings.LANGUAGES = [*settings.LANGUAGES, ("sv", "svenska")]
    return "sv"
