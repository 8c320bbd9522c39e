"""A ranker for `exir --ranker 'cmd:python3 ranker.py'`. Put your own model into score()."""

import json
import sys


def score(query: str, documents: list[str]) -> list[float]:
    terms = set(query.lower().split())
    return [len(terms & set(document.lower().split())) for document in documents]


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"scores": score(request["query"], request["documents"])}), flush=True)
