"""Ragas's @experiment, with its disk cache on and id-based precision and recall."""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

from anthropic import AsyncAnthropic
from common import CONCURRENCY, MODEL, load_rows, save_scores
from openai import AsyncOpenAI
from ragas import Dataset, DiskCacheBackend, SingleTurnSample, experiment
from ragas.embeddings import OpenAIEmbeddings
from ragas.llms import llm_factory
from ragas.metrics import IDBasedContextPrecision, IDBasedContextRecall, collections

cache = DiskCacheBackend(".cache")
llm = llm_factory(MODEL, provider="anthropic", client=AsyncAnthropic(), cache=cache)
# Ragas 0.4.3 passes both; messages.create() of anthropic 2.x accepts neither.
del llm.model_args["temperature"], llm.model_args["top_p"]
embeddings = OpenAIEmbeddings(client=AsyncOpenAI(), cache=cache)


def sample_of(row: dict[str, Any]) -> SingleTurnSample:
    return SingleTurnSample(
        user_input=row["question"],
        response=row["answer"],
        reference=row["reference"],
        retrieved_contexts=row["texts"],
        retrieved_context_ids=[chunk["id"] for chunk in row["contexts"]],
        reference_context_ids=row["relevant_ids"],
    )


async def main() -> None:
    faithfulness = collections.Faithfulness(llm=llm)
    relevance = collections.AnswerRelevancy(llm=llm, embeddings=embeddings)
    retrieval = IDBasedContextPrecision(), IDBasedContextRecall()
    # @experiment has no limit of its own. A metric has one request in flight at a time.
    limit = asyncio.Semaphore(CONCURRENCY) if CONCURRENCY else contextlib.nullcontext()

    async def score(metric: Any, **fields: Any) -> float:
        async with limit:
            return (await metric.ascore(**fields)).value

    @experiment()
    async def score_row(row: dict[str, Any]) -> dict[str, Any]:
        question, answer = {"user_input": row["question"]}, {"response": row["answer"]}
        contexts = {"retrieved_contexts": row["texts"]}
        values = await asyncio.gather(
            *(metric.single_turn_ascore(sample_of(row)) for metric in retrieval),
            score(faithfulness, **question, **answer, **contexts),
            score(relevance, **question, **answer),
        )
        return {"scores": list(values)}

    dataset = Dataset(name="rows", backend="inmemory", data=load_rows())
    save_scores([result["scores"] for result in await score_row.arun(dataset)])


if __name__ == "__main__":
    asyncio.run(main())
