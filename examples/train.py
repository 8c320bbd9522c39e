"""Probes a model, trains it on an axiom's triples, and probes it again on queries that training never saw.

Run it in a collection's folder, such as the demo's:  python train.py
"""

import argparse
import tempfile

import torch
from sentence_transformers import SentenceTransformer

import exir

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--axiom", default="TFC1")
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--triples", type=int, default=400, help="the most to train on")
options = parser.parse_args()

collection = exir.Collection(".")
candidates = exir.search(collection=collection, depth=20)
is_held_out = candidates["qid"].isin(candidates["qid"].unique()[::2])
training, held_out = candidates[~is_held_out], candidates[is_held_out]
edits = {
    name: exir.dataset.perturb(run, collection=collection, axioms=options.axiom, depth=10)
    for name, run in {"training": training, "held out": held_out}.items()
}


def measure(when: str, model: SentenceTransformer) -> None:
    """An axiom that was trained on is no longer an independent test, so nDCG stands beside it."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        scores = exir.probe(edits["held out"], ranker=f"hf:{folder}").axioms.set_index("name")
        reranked = exir.search(run=held_out, collection=collection, ranker=f"hf:{folder}")
    ndcg = exir.axioms(reranked, collection=collection, qrels=True).to_dict()["runs"][0]["effectiveness"]["nDCG@10"]
    print(f"{when}: {options.axiom} {scores['score'][options.axiom]:.3f}, nDCG@10 {ndcg:.3f}")


torch.manual_seed(0)
model = SentenceTransformer(options.model, device="cpu")
measure("Before", model)

triples = exir.dataset.export(edits["training"]).sample(frac=1, random_state=0).head(options.triples)
optimiser = torch.optim.AdamW(model.parameters(), lr=2e-5)
for start in range(0, len(triples), 8):
    batch = triples[start : start + 8]
    query, preferred, other = (
        model(model.preprocess(list(batch[column])))["sentence_embedding"] for column in ("query", "preferred", "other")
    )
    # Rosset et al.'s hinge: the preferred text must lead by a margin.
    lead = torch.cosine_similarity(query, preferred) - torch.cosine_similarity(query, other)
    torch.relu(0.02 - lead).mean().backward()
    optimiser.step()
    optimiser.zero_grad()
measure("After", model)
