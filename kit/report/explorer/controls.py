"""What the panels are built from: controls whose errors show, and pictures that can be clicked."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import TypeVar

import ipywidgets as widgets
from markupsafe import Markup

from kit.errors import KitError
from kit.locations import without_credentials
from kit.report.explorer.markup import tag
from kit.report.palette import SIDE_COLOURS
from kit.report.privacy import discreetly

Action = Callable[[], object]
W = TypeVar("W", bound=widgets.Widget)


class Guard:
    """Runs every callback, whose errors Jupyter would send to a log that nobody sees."""

    def __init__(self, *, redact: bool) -> None:
        self.message, self._redact, self._busy = widgets.HTML(), redact, False

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        try:
            with discreetly(self._redact):
                yield
        except Exception as error:
            text = str(error) if isinstance(error, KitError) else traceback.format_exc()
            self.message.value = tag("div.error", without_credentials(text), role="alert")

    def run(self, action: Action) -> None:
        """One step of the user's. The controls that it sets along the way start no steps of their own."""
        if self._busy:
            return
        self._busy, self.message.value = True, ""
        try:
            with self.showing_errors():
                action()
        finally:
            self._busy = False

    def button(self, text: str, action: Action) -> widgets.Button:
        button = widgets.Button(description=text, layout={"width": "auto"})
        button.on_click(lambda _: self.run(action))
        return button

    def watch(self, control: W, action: Action, *, trait: str = "value") -> W:
        control.observe(lambda _: self.run(action), trait)
        return control


@dataclass(frozen=True)
class Spot:
    area: tuple[float, float, float, float]  # left, top, width and height, in pixels
    title: str
    action: Action


class Clickable(widgets.Box):  # type: ignore[misc]
    """HTML with clear buttons laid over it, since neither HTML nor an image can call the kernel."""

    def __init__(self, guard: Guard) -> None:
        self.picture = widgets.HTML()
        self.spots: Sequence[Spot] = ()
        self.buttons: list[widgets.Button] = []
        self._guard, self._style = guard, widgets.ButtonStyle()
        super().__init__([self.picture], _dom_classes=["rk-clickable"])

    def show(self, picture: Markup, spots: Sequence[Spot]) -> None:
        self.picture.value, self.spots = picture, spots
        for button in self.buttons[len(spots) :]:
            button.layout.display = "none"
        for index, spot in enumerate(spots):
            place = dict(
                zip(("left", "top", "width", "height"), (f"{n:.1f}px" for n in spot.area), strict=True)
            )
            if index == len(self.buttons):
                self.buttons.append(widgets.Button(tooltip=spot.title, layout=place, style=self._style))
                self.buttons[index].on_click(partial(self._clicked, index))
            button = self.buttons[index]
            button.tooltip = spot.title
            with button.layout.hold_sync():
                for name, value in (place | {"display": None}).items():
                    setattr(button.layout, name, value)
        self.children = [self.picture, *self.buttons]

    def _clicked(self, index: int, _: widgets.Button) -> None:
        self._guard.run(lambda: self.spots[index].action())


def toolbar(*controls: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(controls, _dom_classes=["rk-toolbar"])


def dress(root: widgets.Box) -> widgets.HTML:
    """Mark a top-level widget as ours and as free of mathematics. Returns the style sheet to put in it."""
    for name in ("rk", "tex2jax_ignore", "mathjax_ignore"):
        root.add_class(name)
    sheet = files(__package__).joinpath("explorer.css").read_text()
    colours = ".rk{{--a:{A};--b:{B}}}".format(**SIDE_COLOURS)
    return widgets.HTML(f"<style>{colours}{sheet}</style>", layout={"display": "none"})


def replace_children(box: widgets.Box, children: Sequence[widgets.Widget]) -> None:
    """An open widget is never freed, and nor is the pair of models that its callbacks hold."""
    old, box.children = list(box.children), children
    while old:
        widget = old.pop()
        old += getattr(widget, "children", ())
        old += [getattr(widget, part) for part in ("layout", "style") if widget.has_trait(part)]
        widget.close()
