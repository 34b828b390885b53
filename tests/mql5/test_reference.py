"""The allowlist against the official reference, given as a folder of its pages in Markdown."""

import os
import re
from pathlib import Path

import pytest

from bridge.deploy.expert import write_expert, write_export_script
from tests.harness.allowlist import HANDLERS, api, api_names, declared_names
from tests.harness.scripted import scripted_model

ELSEWHERE = ("standardlibrary", "python", "matrix", "migration")


@pytest.fixture(scope="module")
def pages():
    folder = os.environ.get("GOEXPLORE_MQL5_REFERENCE")
    if not folder:
        pytest.skip("GOEXPLORE_MQL5_REFERENCE does not name a copy of the MQL5 reference")
    paths = (
        path for path in Path(folder).rglob("*.md") if not any(word in path.parent.name for word in ELSEWHERE)
    )
    return [path.read_text(encoding="utf-8").replace("\xa0", " ") for path in paths]


@pytest.fixture(scope="module")
def tabled(pages):
    """The names that a table of the reference defines."""
    return set(re.findall(r"(?<=\| )(\w+)(?= +\|)", "\n".join(pages)))


def page_of(pages, title):
    return next(page for page in pages if re.match(rf"# (.*\()?{title}\b", page))


def parameters(text):
    """(type, passed by reference, has a default) for each. Arrays are written `T[]`."""
    text = re.sub(r"//.*|\bconst\b", "", text)
    text = re.sub(r"Array<(\w+)> &(\w+)", r"\1 &\2[]", text)
    return [
        (
            re.match(r"\s*(\w+|\.\.\.)", part)[1] + "[]" * ("[" in part),
            "&" in part or "[" in part,
            "=" in part,
        )
        for part in text.split(",")
        if part.strip() not in ("", "void")
    ]


def fits(ours, theirs):
    """Ours may leave out parameters that have defaults, and may be a template where theirs takes any type."""
    for (kind, reference, default), (their_kind, their_reference, their_default) in zip(
        ours, theirs, strict=False
    ):
        kind = re.sub(r"^T\b", their_kind.removesuffix("[]"), kind)
        if (kind, reference) != (their_kind, their_reference) or default > their_default:
            return False
    return len(ours) <= len(theirs) and all(default for *_, default in theirs[len(ours) :])


def test_each_function_has_a_documented_signature(pages):
    wrong = []
    for result, name, declared in api()["functions"]:
        documented = re.findall(rf"```\s*(\w+) +{name} *\((.*?)\) *;?\s*```", page_of(pages, name), re.DOTALL)
        if "..." in declared:
            agrees = any(kind == result and "..." in theirs for kind, theirs in documented)
        else:
            agrees = any(
                kind == result and fits(parameters(declared), parameters(theirs))
                for kind, theirs in documented
            )
        wrong += [] if agrees else [(name, declared, documented)]
    assert len(api()["functions"]) > 90
    assert wrong == []


def test_each_handler_and_variable_is_documented(pages):
    for name, signature in HANDLERS.items():
        assert re.search(rf"{signature.split()[0]} +{name}\(", page_of(pages, name))
    for name in api()["variables"]:
        assert any(re.match(rf"# \w+ {name}\b", page) for page in pages)


def test_each_constant_is_documented_in_its_enumeration(pages, tabled):
    for enumeration, members in api()["enumerations"].items():
        tables = [
            part for page in pages for part in re.split(r"\n(?=ENUM_\w+\s*\n)", page) if enumeration in part
        ]
        for member in members:
            assert any(re.search(rf"\| {member} +\|", table) for table in tables), (enumeration, member)
    described = page_of(pages, "TimeToString") + page_of(pages, "CopyTicks")
    assert set(api()["constants"]) <= tabled | set(re.findall(r"(?:TIME|COPY_TICKS)_\w+", described))


def test_return_codes_have_their_documented_numbers(pages):
    documented = {
        name: code for code, name in re.findall(r"\| (100\d\d) \| (TRADE_RETCODE_\w+)", "\n".join(pages))
    }
    ours = {name: code for name, code in api()["constants"].items() if name.startswith("TRADE_RETCODE")}
    assert ours
    assert ours.items() <= documented.items()


def test_each_field_has_its_documented_type(pages):
    for name, fields in api()["structures"].items():
        body = re.search(rf"struct {name}\s*\{{(.*?)\}}", page_of(pages, name), re.DOTALL)[1]
        assert fields.items() <= {field: kind for kind, field in re.findall(r"(\w+) +(\w+);", body)}.items()


def test_none_of_our_own_names_is_the_librarys(pages, tabled, tmp_path):
    programs = write_expert(scripted_model(), tmp_path), write_export_script(tmp_path)
    ours = {name for program in programs for name in declared_names(program) if name[0].isupper()}
    titles = {match[1] for page in pages if (match := re.match(r"# (\w+)\s*\n", page))}
    assert "OrderSend" in titles & api_names()
    assert ours & (tabled | titles) <= HANDLERS.keys()
