import pytest
from django.template import Context, RequestContext, Template
from django.utils import translation
from django.utils.safestring import mark_safe


def renderer(names, content):
    template = Template(f"{{% load i18n memo %}}{{% memoized {names} %}}{content}{{% endmemoized %}}")
    return lambda **values: template.render(Context(values))


def test_the_content_sees_only_what_is_named():
    render = renderer("user.role", "{{ user.role }}|{{ user.name }}|{{ secret }}")
    assert render(user={"role": "admin", "name": "Ada"}, secret="s") == "admin||"
    assert render(user={"role": "student", "name": "Ada"}) == "student||"


def test_a_tag_sees_only_the_named_parts_of_the_request(rf):
    def render(names, query):
        source = f"{{% load memo %}}{{% memoized {names} %}}{{% querystring page=2 %}}{{% endmemoized %}}"
        return Template(source).render(RequestContext(rf.get(query)))

    assert render("request.GET", "/?q=ada") == "?q=ada&amp;page=2"
    with pytest.raises(AttributeError):
        render("request.path", "/?q=ada")


def test_it_is_drawn_once_for_equal_values():
    render = renderer("name", "{{ name }} {% lorem 12 w random %}")
    assert render(name="a") == render(name="a") != render(name="b")


def test_text_is_escaped_although_equal_html_was_drawn_before():
    render = renderer("texts", "{{ texts.0 }}")
    assert [render(texts=[text]) for text in (mark_safe("<b>"), "<b>")] == ["<b>", "&lt;b&gt;"]


def test_each_language_has_its_own():
    render = renderer("", '{% translate "Yes" %}')
    with translation.override("it"):
        assert render() == "Sì"
    assert render() == "Yes"
