import warnings
from operator import itemgetter

import pytest
from langchain_classic.chains import (
    ConversationalRetrievalChain,
    RetrievalQA,
    create_history_aware_retriever,
    create_retrieval_chain,
)
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableParallel, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from project import GOOD, PAGES, examples, row

from pytest_ragquartet.pipelines.output import as_output

DOCUMENT = Document(PAGES["returns"], id="c1", metadata={"source": "returns"})
store = InMemoryVectorStore.from_documents([DOCUMENT], DeterministicFakeEmbedding(size=8))
retriever = store.as_retriever()
llm = FakeListChatModel(responses=[GOOD])
prompt = ChatPromptTemplate.from_template("{context} {input}")
chain = create_retrieval_chain(retriever, create_stuff_documents_chain(llm, prompt))
generate = ChatPromptTemplate.from_template("{context} {question}") | llm

with warnings.catch_warnings(action="ignore"):
    OLD_CHAINS = {
        "RetrievalQA": RetrievalQA.from_chain_type(
            llm, retriever=retriever, return_source_documents=True
        ),
        "conversational": ConversationalRetrievalChain.from_llm(
            llm, retriever, return_source_documents=True
        ),
    }
CHAINS = {
    **OLD_CHAINS,
    "retrieval": chain,
    "async": chain.ainvoke,
    "string in": RunnableParallel(context=retriever, question=RunnablePassthrough()).assign(
        answer=generate
    ),
    "dict in": RunnablePassthrough.assign(context=itemgetter("question") | retriever).assign(
        answer=generate
    ),
    "unseen key": RunnablePassthrough.assign(
        context=lambda inputs: retriever.invoke(inputs["question"])
    ).assign(answer=generate),
    "blocks": lambda question: {
        "answer": AIMessage([{"type": "reasoning", "reasoning": "Hm."}, GOOD]),
        "context": [DOCUMENT],
    },
    "dumped": lambda question: dumpd({"answer": AIMessage(GOOD), "context": [DOCUMENT]}),
}
RETRIEVERS = {
    "retriever": retriever,
    "async": retriever.ainvoke,
    "with scores": store.similarity_search_with_score,
    "dumped": lambda question: [DOCUMENT.model_dump()],
}


@pytest.mark.parametrize("name", CHAINS)
def test_chains(passes, name):
    assert passes(CHAINS[name])["answer"] == GOOD


@pytest.mark.parametrize("name", RETRIEVERS)
def test_retrievers(passes, name):
    [chunk] = passes(RETRIEVERS[name], answers=False)["contexts"]
    assert (chunk["id"], chunk["doc_id"], chunk["text"]) == ("c1", "returns", PAGES["returns"])


def test_history(project, passes):
    seen = []
    rewrite = ChatPromptTemplate([("placeholder", "{chat_history}"), ("user", "{input}")])
    aware = create_history_aware_retriever(
        lambda asked: seen.append(asked.to_string()) or "returns", retriever, rewrite
    )
    turns = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    project.golden(row("a", history=turns))
    passes(create_retrieval_chain(aware, create_stuff_documents_chain(llm, prompt)))
    assert seen == ["Human: Hi.\nAI: Hello.\nHuman: What about a?"]
    passes(OLD_CHAINS["conversational"])


def test_the_manuals_examples(project, my_app):
    my_app.chain, my_app.retriever = chain, retriever
    project.write("conftest.py", *examples("reference/frameworks.md", "python"))
    project.gate().assert_outcomes(passed=2)
    result = project.gate("--rag-pipeline=my_app:retriever")
    result.stdout.fnmatch_lines(["*score the retriever alone with metrics = *"])
    project.write("pyproject.toml", *examples("reference/frameworks.md", "toml"))
    project.gate().assert_outcomes(passed=2)


def test_a_messages_usage_is_kept():
    usage = {"input_tokens": 2, "output_tokens": 1, "total_tokens": 3}
    returned = {
        "input": "?",
        "answer": AIMessage(GOOD, usage_metadata=usage),
        "context": [DOCUMENT],
    }
    assert as_output(returned).metadata == {"input": "?", "usage_metadata": usage}
