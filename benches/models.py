"""Prints the tables of docs/models.md. Needs `--features models`, sentence-transformers and Captum, on Linux."""

import gzip
import json
import os
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

import torch
from captum.attr import LayerIntegratedGradients
from scipy.stats import kendalltau, pearsonr
from sentence_transformers import CrossEncoder, MultiVectorEncoder, SentenceTransformer

from harness import exir, print_table, report, row

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BI_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
COLBERT = "colbert-ir/colbertv2.0"


def topics_and_texts(dl19: Path) -> tuple[dict[str, str], dict[str, str]]:
    topics = dict(line.split("\t") for line in (dl19 / "topics.tsv").read_text().splitlines())
    with gzip.open(dl19 / "docs.jsonl.gz", "rt") as file:
        return topics, {doc["id"]: doc["text"] for doc in map(json.loads, file)}


def reranked(dl19: Path, scratch: Path, model: str, options: str) -> tuple[dict[tuple[str, str], float], float]:
    """A model's scores of BM25's top documents with no kept scores, and the seconds that they took."""
    os.environ["EXIR_CACHE"] = str(scratch / f"cache-{time.monotonic_ns()}")
    done = exir(f"search --index {scratch}/index --run runs/bm25.trec.gz --ranker hf:{model} {options}", dl19)
    return {(line[0], line[2]): float(line[4]) for line in map(str.split, done.out.splitlines())}, done.seconds


def speed(data: Path, scratch: Path) -> None:
    """exir's time is the whole command's. The peer's leaves out importing it and loading the model."""
    dl19 = data / "dl19"
    exir(f"index --index {scratch}/index", dl19)
    topics, texts = topics_and_texts(dl19)
    os.sched_setaffinity(0, {0})
    torch.set_num_threads(1)
    row("Model", "Pairs", "Peer", "exir", "Ratio", "Largest gap", "int8", "Its τ", "Same first")
    for model, depth in (
        (CROSS_ENCODER, 50),
        (BI_ENCODER, 50),
        ("sentence-transformers/all-mpnet-base-v2", 10),
        (COLBERT, 10),
    ):
        ours, seconds = reranked(dl19, scratch, model, f"--depth {depth} --threads 1")
        rough, rough_seconds = reranked(dl19, scratch, f"{model}#precision=int8", f"--depth {depth} --threads 1")
        kind = {CROSS_ENCODER: CrossEncoder, COLBERT: MultiVectorEncoder}.get(model, SentenceTransformer)
        peer, queries = kind(model), sorted({query for query, _ in ours})
        started = time.perf_counter()
        if model == CROSS_ENCODER:
            theirs = peer.predict(
                [(topics[query], texts[doc]) for query, doc in ours], activation_fn=torch.nn.Identity()
            )
        else:
            of_queries = dict(zip(queries, peer.encode_query([topics[query] for query in queries])))
            of_texts = peer.encode_document([texts[doc] for _, doc in ours])
            theirs = [peer.similarity([of_queries[query]], [own])[0, 0] for (query, _), own in zip(ours, of_texts)]
        peer_seconds = time.perf_counter() - started
        lists = [[pair for pair in ours if pair[0] == query] for query in queries]
        tau = mean(kendalltau([ours[pair] for pair in pairs], [rough[pair] for pair in pairs])[0] for pairs in lists)
        first = sum(max(pairs, key=ours.__getitem__) == max(pairs, key=rough.__getitem__) for pairs in lists)
        gap = max(abs(own - float(other)) for own, other in zip(ours.values(), theirs))
        rates = [round(len(ours) / each, 1) for each in (peer_seconds, seconds, rough_seconds)]
        row(
            model,
            len(ours),
            *rates[:2],
            peer_seconds / seconds,
            f"{gap:.0e}",
            rates[2],
            float(tau),
            f"{first} of {len(lists)}",
        )


def captum(data: Path, scratch: Path) -> None:
    """Integrated gradients of the cross-encoder's best passage for ten queries, beside Captum's."""
    dl19, model = data / "dl19", CrossEncoder(CROSS_ENCODER)
    exir(f"index --index {scratch}/index", dl19)
    topics, texts = topics_and_texts(dl19)
    exir(
        f"search --index {scratch}/index --run runs/bm25.trec.gz --depth 20 --ranker hf:{CROSS_ENCODER} --output {scratch}/run",
        dl19,
    )
    network = model[0].auto_model.eval().requires_grad_(False)
    network.get_input_embeddings().requires_grad_(True)
    method = LayerIntegratedGradients(
        lambda ids, segments: network(ids, token_type_ids=segments).logits[:, 0], network.get_input_embeddings()
    )
    found: list[dict[str, Any]] = []
    for query, _, doc, rank, *_ in map(str.split, (scratch / "run").read_text().splitlines()):
        if rank != "1" or len(found) == 10:
            continue
        subject = f"explain --index {scratch}/index --run {scratch}/run --query {query} --doc {doc} --ranker hf:{CROSS_ENCODER}"
        ours, deep = (report(f"{subject} --method {name}", dl19) for name in ("gradients", "deepshap"))
        inputs = model.tokenizer(topics[query], texts[doc], return_tensors="pt")
        ids, own = inputs["input_ids"], torch.tensor([sequence == 1 for sequence in inputs.sequence_ids()])
        baseline = ids.masked_fill(own, model.tokenizer.pad_token_id)
        exact, usual = (
            method.attribute(
                ids, baseline, additional_forward_args=inputs["token_type_ids"], n_steps=steps, internal_batch_size=25
            )
            .sum(-1)[0, own]
            .detach()
            for steps in (300, 50)
        )
        gaps = [
            abs(sum(token["weight"] for token in each["tokens"]) / (each["score"] - each["baseline_score"]) - 1)
            for each in (ours, deep)
        ]
        weights = [token["weight"] for token in ours["tokens"]]
        found.append(
            {
                "r with 300": pearsonr(weights, exact)[0],
                "r with 50": pearsonr(weights, usual)[0],
                "Captum's 50 with its 300": pearsonr(usual, exact)[0],
                "gap": gaps[0],
                "DeepSHAP's gap": gaps[1],
            }
        )
    row("Of", len(found), "Least", "Median", "Most")
    for key in found[0]:
        row(key, *(f"{summary(each[key] for each in found):.5f}" for summary in (min, median, max)))


if __name__ == "__main__":
    print_table(__doc__, speed, captum)
