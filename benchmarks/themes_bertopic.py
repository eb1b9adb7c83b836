"""BERTopic with its defaults, for themes.py. It needs BERTopic alone, so it can have its own environment.

Reads a JSON list of texts, and prints a list of their topics for each seed given as an argument.
"""

import json
import sys

from bertopic import BERTopic
from sentence_transformers import SentenceTransformer

texts = json.load(sys.stdin)
embeddings = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)

topics = []
for seed in map(int, sys.argv[1:]):
    model = BERTopic()
    model.umap_model.random_state = seed
    topics.append([int(topic) for topic in model.fit_transform(texts, embeddings)[0]])
json.dump(topics, sys.stdout)
