"""Each kind of document becomes text, or is named with the reason and the cure."""

import sys

import pytest

from pytest_ragquartet.documents import read_documents
from pytest_ragquartet.metrics.matching.evidence import match_evidence

PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'0' * 64}> /U <{'0' * 64}> >>"


def lines(*texts):
    return "BT /F 10 Tf 12 TL 20 700 Td " + " ".join(f"({text}) '" for text in texts) + " ET"


def pdf(*pages, trailer=""):
    """A PDF whose pages have these drawing commands."""
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 600 800] >>",
    ]
    for page in pages:
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R {font} >>")
        objects.append(f"<< /Length {len(page)} >> stream\n{page}\nendstream")
    body = "".join(f"{n} 0 obj {each} endobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R {trailer} >>\n%%EOF"


@pytest.fixture
def read(tmp_path):
    def read_one(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return read_documents(tmp_path / name)

    return read_one


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>Returns</h1><p>One  <b>bi</b>ke.<p>Two.", "# Returns\n\nOne bike.\n\nTwo."),
        ("<h2>\n Why <kbd>F1</kbd> now?<a>\u00b6</a></h2>", "## Why F1 now?"),
        ("<h2>FAQ</h2><dl><dt>A?<dd>a<dt>B?<dd>b</dl>", "## FAQ\n\n### A?\n\na\n\n### B?\n\nb"),
        ("<details><summary><h3>A?</h3></summary>a</details>", "## A?\n\na"),
        ("<pre># a\n  b</pre><p># c", "```\n# a\n  b\n```\n\n\\# c"),
        ("<table><tr><td>S<td>50<tr><td>M<td>54</table>", "S\n50\n\nM\n54"),
        ("<style>a</style><script>b</script><!-- c --><h1></h1>d", "d"),
        ('<?xml version="1.0" encoding="latin1"?><p>caf\u00e9 &amp; tea', "caf\u00e9 & tea"),
        ("<html><body>a</body></html><p>b", "a\n\nb"),
        pytest.param("<div>" * 5000 + "deep", "deep", id="deep"),
        ("<!-- only this -->", ""),
        ("", ""),
    ],
)
def test_html_becomes_markdown(read, html, text):
    pages, skipped = read("a.html", html)
    assert ([page.text for page in pages], skipped) == ([text], {})


@pytest.mark.parametrize(
    ("html", "quote"),
    [
        ("<ol><li>Stop.<li>Lock it.</ol>", "Stop. Lock it."),
        ('See <a href="x y">this</a> <img alt="icon"> page', "See this page"),
        ("<nav>Open on Sundays</nav>", "Open on Sundays"),
        ("<title>Bike shop</title>", "Bike shop"),
        ("It is 10<sup>2</sup> wide", "It is 10"),
        ("<table><tr><td>No<td>Helmets</table>", "Helmets"),
    ],
)
def test_markup_hides_no_quote(read, html, quote):
    assert not match_evidence([quote], read("a.html", html).pages).missing


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('{"title": "Cargo\\nbike", "text": "It is long."}', "# Cargo bike\n\nIt is long."),
        ('{"metadata": {"title": "Bike"}, "text": "Bike tyres."}', "# Bike\n\nBike tyres."),
        ('{"title": "Bike", "text": "## Bike\\nIt is long."}', "## Bike\nIt is long."),
        ('{"title": null, "text": "It is long."}', "It is long."),
    ],
)
def test_the_title_of_a_chunk_is_its_heading(read, line, text):
    assert [page.text for page in read("a.jsonl", line).pages] == [text]


def test_a_title_hides_no_quote_that_spans_two_chunks(read):
    halves = ("Keep the receipt. You can return a", "bike within 30 days. We pay you back.")
    text = "".join(f'{{"title": "Our terms", "text": "{half}"}}\n' for half in halves)
    quote = "You can return a bike within 30 days."
    assert not match_evidence([quote], read("a.jsonl", text).pages).missing


def test_installed_packages_are_no_documents(tmp_path):
    for name in ("kb/a.md", "node_modules/x/README.md", "env/pyvenv.cfg", "env/lib/b.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Text.", "utf-8")
    pages, skipped = read_documents(tmp_path)
    assert ([page.doc_id for page in pages], skipped) == (["kb/a.md"], {})


def test_a_pdf_is_one_document_in_paragraphs(read):
    first = lines("Returns", "You can return a bike that is un-", "used in a month, and you get a")
    [page], skipped = read("a.PDF", pdf(first, "", lines("refund.")))
    text = "Returns\n\nYou can return a bike that is unused in a month, and you get a\n\nrefund."
    assert (page.doc_id, page.text, skipped) == ("a.PDF", text, {})


def test_a_line_of_a_pdf_that_ends_in_a_hyphen_goes_on(read):
    [page], _ = read("a.pdf", pdf(lines("Part 1-", "2 is sold out in all of our shops.")))
    assert "\n\n" not in page.text


@pytest.mark.parametrize(
    ("content", "texts", "why"),
    [
        (pdf(lines("Secret."), trailer=LOCK), [], "encrypted: save a copy"),
        (pdf(lines("Cut."))[:60], [], "a broken PDF: export"),
        ("", [], "a broken PDF: export"),
        (pdf(PICTURE), [], "no text: if it is a scan, add text with OCR"),
        (pdf(lines("Read."), PICTURE), ["Read."], "no text on page 2: if it is a scan"),
    ],
    ids=["encrypted", "cut", "empty", "scan", "one scanned page"],
)
def test_what_cannot_be_read_of_a_pdf_is_named(read, content, texts, why):
    pages, skipped = read("a.pdf", content)
    assert [page.text for page in pages] == texts
    assert skipped["a.pdf"].startswith(why)


def test_a_pdf_without_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    why = "needs an extra: pip install 'pytest-ragquartet[pdf]'"
    assert read("a.pdf", pdf(lines("Text."))) == ([], {"a.pdf": why})
