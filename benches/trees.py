"""Prints the tables of docs/learning-to-rank.md. Needs LightGBM, XGBoost and scikit-learn."""

import time
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import ndcg_score

from harness import exir, print_table, report, row


def write_rows(path: Path, rows: Any, labels: Any, queries: Any) -> None:
    form = "%d qid:%d " + " ".join(f"{number}:%r" for number in range(1, rows.shape[1] + 1)) + "\n"
    with open(path, "w") as file:
        file.writelines(form % (label, query, *values.tolist()) for label, query, values in zip(labels, queries, rows))


def scores(model: str, features: str, folder: Path) -> Any:
    """In the order of the rows."""
    lines = map(str.split, exir(f"search --features {features} --ranker trees:{model}", folder).out.splitlines())
    return np.array([score for _, score in sorted((int(line[2]), float(line[4])) for line in lines)])


def generated(count: int, width: int) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, width)).round(5)
    signal = rows[:, :40] @ rng.normal(size=min(width, 40)) + 3 * rows[:, 0] * rows[:, 1] + rng.normal(size=count)
    return rows, np.digitize(signal, np.quantile(signal, [0.5, 0.8, 0.93, 0.98])), np.arange(count) // 100


def lambdamart(rows: Any, labels: Any, queries: Any, trees: int, **settings: Any) -> lightgbm.Booster:
    data = lightgbm.Dataset(rows, labels, group=np.unique(queries, return_counts=True)[1])
    return lightgbm.train({"objective": "lambdarank", "verbose": -1, **settings}, data, trees)


def speed(_data: Path, scratch: Path) -> None:
    rows, labels, queries = generated(1_000_000, 136)
    model = lambdamart(rows[:20_000], labels[:20_000], queries[:20_000], 500, num_leaves=64)
    model.save_model(scratch / "model.txt")
    write_rows(scratch / "few", rows[:5000], labels[:5000], queries[:5000])
    started = time.perf_counter()
    model.predict(rows[:5000], pred_contrib=True, num_threads=1)
    theirs = time.perf_counter() - started
    ours = exir("explain --features few --ranker trees:model.txt --method shap --threads 1", scratch).seconds
    row("TreeSHAP of 5,000 rows: LightGBM, exir, ratio", theirs, ours, theirs / ours)
    write_rows(scratch / "many", rows, labels, queries)
    done = exir("search --features many --ranker trees:model.txt --output run", scratch)
    row("A million rows: seconds, MB, the numbers' MB", done.seconds, round(done.megabytes), rows.nbytes >> 20)
    started = time.perf_counter()
    model.predict(rows)
    row("LightGBM's predict alone", time.perf_counter() - started)


def equality(_data: Path, scratch: Path) -> None:
    """The largest gaps in scores and in Shapley values."""
    rows, labels, queries = generated(6000, 12)
    rows[:, 2] = (rows[:, 2] * 37).round() % 40
    rows[np.random.default_rng(1).random(rows.shape) < 0.1] = np.nan
    rows[np.random.default_rng(2).random(rows.shape) < 0.1] = 0
    write_rows(scratch / "rows", rows, labels, queries)
    found = {}
    for name, settings in {"missing": {}, "zero": {"zero_as_missing": True}, "none": {"use_missing": False}}.items():
        model = lambdamart(rows, labels, queries, 300, categorical_column=[2], num_leaves=64, **settings)
        model.save_model(scratch / f"lightgbm-{name}.txt")
        found[f"lightgbm-{name}.txt"] = model.predict(rows), model.predict(rows[:30], pred_contrib=True)
    for objective, targets in {"rank:ndcg": labels, "binary:logistic": labels > 0}.items():
        matrix = xgboost.DMatrix(
            rows, targets, qid=queries, feature_types=list("qqc" + "q" * 9), enable_categorical=True
        )
        booster = xgboost.train({"objective": objective, "max_depth": 8}, matrix, 300)
        booster.save_model(scratch / f"{objective}.json")
        found[f"{objective}.json"] = (
            booster.predict(matrix, output_margin=True),
            booster.predict(matrix, pred_contribs=True),
        )
    for name, (theirs, values) in found.items():
        gap = 0.0
        for at in range(30):
            ours = report(
                f"explain --features rows --ranker trees:{name} --method shap --query 0 --doc {at + 1}", scratch
            )
            weights = {own["feature"]: own["weight"] for own in ours["features"]}
            listed = [*(weights[f"f{number}"] for number in range(1, 13)), ours["baseline_score"]]
            gap = max(gap, np.abs(np.array(listed) - values[at]).max())
        row(name, f"{np.abs(scores(name, 'rows', scratch) - theirs).max():.1e}", f"{gap:.1e}")


def collections(data: Path) -> dict[str, tuple[Any, Any, Any]]:
    rows, labels, queries = load_svmlight_file(data / "ltr/mq2008/fold1-test.txt.gz", query_id=True)
    folder, parts = data / "ltr/lightgbm-rank", ("rank.train", "rank.test")
    loaded = [load_svmlight_file(folder / f"{part}.gz", n_features=300) for part in parts]
    sizes = np.concatenate([np.loadtxt(folder / f"{part}.query", dtype=int) for part in parts])
    joined = np.vstack([own[0].toarray() for own in loaded]), np.concatenate([own[1] for own in loaded])
    return {
        "lightgbm-rank": (*joined, np.repeat(np.arange(len(sizes)), sizes)),
        "mq2008": (rows.toarray(), labels, queries),
    }


def folds(data: Path, scratch: Path) -> None:
    """nDCG@10, with gain 2^grade - 1, of the queries that have a relevant row."""
    row(
        "Collection",
        "LambdaMART",
        "With larger leaves",
        "gam",
        "ilmart",
        "Its seconds",
        "Gap to LightGBM's scores of it",
    )
    for name, (rows, labels, queries) in collections(data).items():
        fold = np.unique(queries, return_inverse=True)[1] % 5
        found, seconds, gap = np.zeros((4, len(rows))), 0.0, 0.0
        for test in (fold == number for number in range(5)):
            for at, settings in enumerate(({}, {"min_data_in_leaf": 50, "min_sum_hessian_in_leaf": 5})):
                found[at, test] = lambdamart(rows[~test], labels[~test], queries[~test], 100, **settings).predict(
                    rows[test]
                )
            for part, kept in (("train", ~test), ("test", test)):
                write_rows(scratch / part, rows[kept], labels[kept], queries[kept])
            for at, model in ((2, "gam"), (3, "ilmart")):
                seconds = exir(f"fit --features train --model {model} --output model.txt", scratch).seconds
                found[at, test] = scores("model.txt", "test", scratch)
                theirs = lightgbm.Booster(model_file=scratch / "model.txt").predict(rows[test])
                gap = max(gap, np.abs(theirs - found[at, test]).max())
        lists = [own for query in np.unique(queries) if (own := queries == query).sum() > 1 and labels[own].any()]
        means = [np.mean([ndcg_score([2 ** labels[own] - 1], [each[own]], k=10) for own in lists]) for each in found]
        row(name, *map(float, means), seconds, f"{gap:.0e}")


if __name__ == "__main__":
    print_table(__doc__, speed, equality, folds)
