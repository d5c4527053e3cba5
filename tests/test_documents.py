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


def test_a_pdf_is_one_document_in_paragraphs(read):
    first = lines("Returns", "You can return a bike that is un-", "used in a month, and you get a")
    [page], skipped = read("a.PDF", pdf(first, "", lines("refund.")))
    text = "Returns\n\nYou can return a bike that is unused in a month, and you get a\n\nrefund."
    assert (page.doc_id, page.text, skipped) == ("a.PDF", text, {})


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
