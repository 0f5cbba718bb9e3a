"""Compiled templates are kept between processes, and never stand in for other text."""

import pytest

from kit.report.html import templates


@pytest.fixture
def render(tmp_path, monkeypatch):
    """Each call starts afresh, as a new process does."""
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(templates, "ASSETS", tmp_path)

    def render(source):
        (tmp_path / "page.html.j2").write_text(source)
        return templates.templates.__wrapped__().get_template("page.html.j2").render(name="<b>\x1b")

    return render


def test_a_kept_template_escapes_as_a_fresh_one_does(render, monkeypatch):
    assert render("{{ name }}") == r"&lt;b&gt;\x1b"
    monkeypatch.delattr("jinja2.Environment.compile")
    assert render("{{ name }}") == r"&lt;b&gt;\x1b"


def test_a_changed_template_is_compiled_again(render):
    assert [render("one"), render("two")] == ["one", "two"]
