"""The help pages."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "pages"


@dataclass(frozen=True)
class Page:
    id: str
    title: str
    text: str


def load_pages() -> list[Page]:
    pages = []
    for path in sorted(FOLDER.glob("*.md")):
        heading, _, body = path.read_text("utf-8").partition("\n")
        pages.append(Page(path.stem, heading.lstrip("# "), " ".join(body.split())))
    return pages
