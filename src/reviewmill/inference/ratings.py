"""How five stars map to three sentiments."""

STARS_OF = {"negative": (1, 2), "neutral": (3,), "positive": (4, 5)}
SENTIMENT_OF = {stars: sentiment for sentiment, members in STARS_OF.items() for stars in members}
