"""The five dimensions of a summary and their categories: MGDIL's Table 7 and Appendix A.3."""

from collections.abc import Mapping

# Dimension -> category -> what it means. A served model reads these definitions.
Scheme = Mapping[str, Mapping[str, str]]
# Dimension -> its one to three categories, the most salient first.
Labels = dict[str, list[str]]

MOST_LABELS = 3

SUMMARY: Scheme = {
    "theme": {
        "Politics": "government, elections, public affairs",
        "Business": "companies, markets, jobs, sales",
        "Entertainment": "film, television, music, games, celebrities",
        "Lifestyle": "daily life, family, food, health, fashion, travel",
        "Technology": "computing, gadgets, science",
        "Cryptocurrency": "coins, blockchains, NFTs",
        "Sports": "matches, teams, athletes",
        "Culture": "art, books, history, religion",
    },
    "sentiment": {
        "Positive": "mostly favourable",
        "Neutral": "neither favourable nor unfavourable",
        "Negative": "mostly unfavourable",
        "Mixed": "favourable and unfavourable by turns",
    },
    "emotion": {
        "CalmOrObjective": "factual or unexcited",
        "EmotionalNonHostile": "joyful, sad or moved, without attacking anyone",
        "HostileOrAggressive": "angry, insulting or toxic",
        "MixedOrUnclear": "no tone dominates",
    },
    "style": {
        "Casual": "informal and conversational",
        "Formal": "careful, professional prose",
        "MechanicalOrTemplateLike": "repetitive, or filled into a fixed pattern",
        "Aggressive": "offensive or confrontational wording",
    },
    "function": {
        "InformationSharing": "passes on news, facts or links",
        "SelfPromotion": "advertises the author's own work or products",
        "OpinionsOrComplaints": "gives views or grievances",
        "RandomStatementsOrThoughts": "stray remarks, sayings and musings",
        "MeNow": "what the author is doing or feeling now",
        "QuestionsToFollowers": "asks the audience",
        "PresenceMaintenance": "greetings, thanks and keeping in touch",
        "Anecdote": "tells of something that happened",
    },
}
