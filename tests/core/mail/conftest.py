import copy

import pytest

TEMPLATES = {
    "mail/note.txt": "About {{ topic }}\n\n{{ text }}",
    "mail/list.txt": "News\n{% for item in items %}{{ item.name }};{% endfor %}",
}


@pytest.fixture(autouse=True)
def _templates(settings, tmp_path, db):
    folder = tmp_path / "templates"
    (folder / "mail").mkdir(parents=True)
    for name, text in TEMPLATES.items():
        (folder / name).write_text(text)
    templates = copy.deepcopy(settings.TEMPLATES)
    templates[0]["DIRS"].append(folder)
    settings.TEMPLATES = templates
