"""The section that a model's learner declares for the report."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from offline.learn.shared.installed import learners_by_name
from offline.learn.shared.learner import Plot
from offline.model.folder import Manifest, json_values

MACROS = '{% from "parts.jinja" import amount, comparison, heat, pairs %}'


class LearnerPart(NamedTuple):
    html: str
    charts: list[dict[str, Any]]


def learner_part(manifest: Manifest, templates: jinja2.Environment) -> LearnerPart:
    """Empty for a user's own agent, and for a learner without a section."""
    name, findings = manifest.settings.learner, manifest.findings
    if "agent" in findings or not name:
        return LearnerPart("", [])
    if name not in learners_by_name():
        return LearnerPart(templates.get_template("uninstalled.jinja").render(learner=name), [])
    section = learners_by_name()[name].section
    if section is None:
        return LearnerPart("", [])
    source = section.template.read_text("utf-8") if isinstance(section.template, Path) else section.template
    html = _compiled(templates, source).render(
        findings=findings, settings=manifest.settings, currency=manifest.specification.deposit_currency
    )
    charts = section.charts(findings) if section.charts else ()
    return LearnerPart(html, [_as_json(chart) for chart in charts])


@functools.cache
def _compiled(templates: jinja2.Environment, source: str) -> jinja2.Template:
    """Once, and not for each symbol."""
    return templates.from_string(MACROS + source)


def _as_json(chart: Plot) -> dict[str, Any]:
    """The series become a list, since the page's JSON sorts keys."""
    series = [{"label": label, "x": list(x), "y": list(y)} for label, (x, y) in chart.series.items()]
    return json_values(dataclasses.asdict(chart) | {"series": series})
