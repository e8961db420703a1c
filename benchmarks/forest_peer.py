"""What an analyst would write with pandas and scikit-learn: SGBot's forest (Yang et al. 2020) on 20 profile features.

python benchmarks/forest_peer.py fit USERS.jsonl LABELS.csv FOREST
python benchmarks/forest_peer.py score USERS.jsonl FOREST > scores.jsonl
"""

import sys
from collections import Counter
from math import log

import joblib
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

OBSERVED_AT = "2022-12-31"
COUNTS = ["statuses_count", "followers_count", "friends_count", "favourites_count", "listed_count"]
FLAGS = ["default_profile", "profile_use_background_image", "verified"]


def read(path: str) -> pd.DataFrame:
    # Guessing types and dates would be slower, and would round the ids.
    return pd.read_json(path, lines=True, dtype=False).drop_duplicates("id_str")


def pairs_in(handle: str) -> list[str]:
    return [handle[at : at + 2] for at in range(len(handle) - 1)]


def features(users: pd.DataFrame, pair_logs: dict[str, float]) -> pd.DataFrame:
    created = pd.to_datetime(users.created_at, format="%a %b %d %H:%M:%S %z %Y", utc=True)
    days = ((pd.Timestamp(OBSERVED_AT, tz="UTC") - created) / pd.Timedelta(days=1)).clip(lower=1)
    table = users[COUNTS + FLAGS].join(users[COUNTS].div(days, axis=0).add_suffix("_per_day"))
    table["follower_ratio"] = users.followers_count / users.friends_count.clip(lower=1)
    for text in ("screen_name", "name", "description"):
        table[f"{text}_length"] = users[text].str.len()
    for text in ("screen_name", "name"):
        table[f"{text}_digits"] = users[text].str.count(r"\d")
    table["handle_likelihood"] = [
        sum(pair_logs.get(pair, 0) for pair in pairs) / max(len(pairs), 1) for pairs in map(pairs_in, users.screen_name)
    ]
    return table.astype(float).fillna(0)


def fit(users_path: str, labels_path: str, forest_path: str) -> None:
    users = read(users_path).merge(pd.read_csv(labels_path, dtype=str).rename(columns={"id": "id_str"}), on="id_str")
    pairs = Counter(pair for handle in users.screen_name for pair in pairs_in(handle))
    pair_logs = {pair: log(count) for pair, count in pairs.items()}
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(
        features(users, pair_logs), users.label == "bot"
    )
    joblib.dump((forest, pair_logs), forest_path)


def score(users_path: str, forest_path: str) -> None:
    forest, pair_logs = joblib.load(forest_path)
    users = read(users_path)
    scores = pd.DataFrame({"id": users.id_str, "handle": users.screen_name})
    scores["score"] = forest.predict_proba(features(users, pair_logs))[:, 1]
    scores["prediction"] = (scores.score >= 0.5).map({True: "bot", False: "human"})
    scores.to_json(sys.stdout, orient="records", lines=True)


if __name__ == "__main__":
    {"fit": fit, "score": score}[sys.argv[1]](*sys.argv[2:])
