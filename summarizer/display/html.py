"""The Jinja environment. It escapes every value, so users' text is never parsed as markup."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from summarizer.display.highlighting import HighlightedSummary

TEMPLATE_LOADER = PackageLoader("summarizer.display")
ENVIRONMENT = Environment(
    loader=TEMPLATE_LOADER,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_notebook_html(highlighted: HighlightedSummary) -> str:
    """Render `highlighted` as an HTML fragment that needs no script."""
    return ENVIRONMENT.get_template("notebook.html").render(highlighted=highlighted)
