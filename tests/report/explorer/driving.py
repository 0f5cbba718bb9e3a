"""Work the widgets as a user would."""

import html
import re


def text(widget):
    """All that the widget's HTML says, and every label of its controls."""
    own = re.sub(r"<style>.*</style>|<[^>]*>", " ", str(getattr(widget, "value", "")), flags=re.DOTALL)
    parts = [
        html.unescape(own),
        *map(str, getattr(widget, "options", ())),
        *map(text, getattr(widget, "children", ())),
    ]
    return " ".join(" ".join(parts).split())


def titles(picture):
    return [button.tooltip for button in picture.buttons if button.layout.display != "none"]


def click(picture, title):
    picture.buttons[titles(picture).index(title)].click()


def tab(explorer, title):
    explorer.tabs.selected_index = explorer.tabs.titles.index(title)
    assert explorer.guard.message.value == ""
    return explorer.tabs.panels[title]


def tour(explorer):
    """Use every tab, and return all that was on show at any time."""
    seen = [text(explorer)]
    for title in explorer.tabs.titles:
        panel = tab(explorer, title)
        steps = []
        if title == "Trees":
            steps = [
                panel.next.click,
                panel.next_tree.click,
                panel.previous.click,
                panel.diagram.buttons[-1].click,
            ]
        if title == "Rows" and hasattr(panel, "table"):
            steps = [button.click for button in panel.table.table.buttons[:8]]
        if title == "Settings":
            panel.only_differences.value = False
        for step in [*steps, lambda: None]:
            seen.append(text(explorer))
            step()
            assert explorer.guard.message.value == ""
    return " ".join(seen)
