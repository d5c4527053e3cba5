import pytest
from helpdesk.assistant import Assistant


@pytest.fixture(scope="session")
def rag_pipeline():
    assistant = Assistant()

    def ask(question):
        answer, pages = assistant.ask(question)
        return {"answer": answer, "contexts": [{"id": p.id, "text": p.text} for p in pages]}

    return ask
