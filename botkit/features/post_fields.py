"""What is made from each field of a post. A block's recipe says only "posts", and collectors save different fields."""

import numpy as np

from botkit.streams.features import Features
from botkit.streams.rows import Mask

# Columns, texts and whole blocks. The first column that a table has shows whether an account's posts have the field.
MADE_FROM = {
    "text": "mean_post_length post_similarity same_day_similarity repeated_text_share top_opening_share "
    "post_length_spread text_compression urls_per_post post_text habits text",
    "created_at": "hour_entropy same_day_similarity posts_per_month days_since_last_post median_gap_hours gap_spread "
    "burst_share top_gap_share top_minute_share quiet_hours",
    "kind": "original_share reply_share quote_share repost_share kind_changes replies_per_original habits",
    "client": "client_count client_entropy top_client_share clients",
    "likes": "likes_per_post engagement reposts_per_like ignored_share",
    "reposts": "reposts_per_post engagement reposts_per_like ignored_share",
    "replies": "replies_per_post replies_per_original ignored_share",
    "media": "media_per_post",
    "mentions": "mentions_per_post distinct_mentions_share",
    "hashtags": "hashtags_per_post",
}


def with_post_field(features: Features) -> dict[str, Mask]:
    """For each field that the table has a column of, the rows whose posts have it."""
    present = {name for block in features.recipe.blocks.values() for name in block.names}
    witnesses = {field: [name for name in made.split() if name in present] for field, made in MADE_FROM.items()}
    return {field: ~np.isnan(features.column(names[0])) for field, names in witnesses.items() if names}


def without_post_field(features: Features, field: str, rows: Mask) -> Features:
    made = MADE_FROM[field].split()
    columns = {name: np.isin(recipe.names, made) | (name in made) for name, recipe in features.recipe.blocks.items()}
    return features.blanked(rows, columns, features.texts.keys() & made)
