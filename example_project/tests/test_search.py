from helpdesk.search import keywords


def test_keywords_ignore_case_plurals_and_common_words():
    assert keywords("Where are my Invoices?") == {"invoice"}
