import pytest

from addons.classifiers.lua import scripts
from addons.classifiers.lua.scripts import Answer, ScriptError
from tests.addons.classifiers.samples import lua


def run(body, *subjects):
    return scripts.run(lua(body), "obj", subjects or [{}])


def test_a_script_sees_its_object_as_argument_and_global():
    subject = {"name": "Zoë 東", "ports": [80, 443], "none": None, "huge": 2**70, "on": True}
    body = """return {matching = given == obj and obj.none == nil and obj.on and obj.huge > 1e21,
        message = obj.name .. " " .. #obj.name .. " " .. table.concat(obj.ports, "+")}"""
    assert run(body, subject) == [Answer(True, "Zoë 東 8 80+443")]


def test_each_object_gets_a_fresh_state_and_no_answer_means_no():
    body = "local seen = string.seen or count; string.seen, count = 1, 1; print('x'); return {matching = seen and true}"
    assert run(body, {}, {}) == [Answer(False, "")] * 2


def test_a_message_of_any_bytes_becomes_one_short_line():
    [answer] = run(r'return {message = "a\n\0\255\133" .. ("b"):rep(5000)}')
    assert answer.message.startswith("a  \ufffd") and len(answer.message) == scripts.MAX_MESSAGE


def test_a_script_that_redefines_the_string_library_does_not_shape_its_own_answer():
    assert run("string.sub = function() return {} end return {message = 'kept'}") == [Answer(False, "kept")]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return true", "must return a table"),
        ("return {matching = 'yes'}", "`matching` must be true or false"),
        ("return {message = {}}", "`message` must be a string"),
        ("return obj.a.b", "Line 2: attempt to index field 'a'"),
        ("error({})", "error of type table"),
        ("return {", "Line 3: unexpected symbol"),
        ("return os.getenv('HOME')", "Line 2: `os` is not available"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local t = {} while true do t[#t + 1] = ('x'):rep(2^20) .. #t end", "more than 8 MiB of memory"),
    ],
)
def test_a_bad_script_is_stopped_with_its_cause(body, words, monkeypatch):
    monkeypatch.setattr(scripts, "MEMORY_MIB", 8)
    with pytest.raises(ScriptError, match=words):
        run(body)


@pytest.mark.parametrize(
    "endless",
    [
        "while true do pcall(function() while true do end end) end",
        "('a'):rep(3000):find('.-.-.-.-.-b')",  # inside one call of Lua's library, where no Lua hook would run
    ],
)
def test_a_loop_is_stopped_at_the_object_that_caused_it(endless, monkeypatch):
    monkeypatch.setattr(scripts, "CALL_SECONDS", 0.1)
    with pytest.raises(ScriptError, match=r"stopped after 0\.1 s") as error:
        run(f"if obj.bad then {endless} end return {{}}", {}, {"bad": True})
    assert error.value.index == 1


def test_many_slow_calls_are_stopped_together(monkeypatch):
    monkeypatch.setattr(scripts, "TOTAL_SECONDS", 1)
    with pytest.raises(ScriptError, match="over all objects"):
        run("for i = 1, 1e6 do end return {}", *[{}] * 5000)


def test_nothing_that_leads_outside_is_in_reach():
    body = """local found = {}
        for name in ("os io require package debug python load loadstring loadfile dofile getfenv"):gmatch("%S+") do
          if pcall(function() return _G[name] end) or rawget(_G, name) then found[#found + 1] = name end
        end
        return {matching = type(obj) == "table" and not ("").dump, message = table.concat(found, " ")}"""
    assert run(body) == [Answer(True, "")]


@pytest.mark.parametrize(("script", "words"), [("x = 1", "must define"), ("\x1bLua", "Compiled")])
def test_checking_finds_what_could_never_run(script, words):
    with pytest.raises(ScriptError, match=words):
        scripts.check(script)
