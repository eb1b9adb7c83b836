#!/bin/sh
# How reviews.db was made, in this folder, with the `reviewmill` of commit 860aa5c.
export REVIEWMILL_DB=reviews.db REVIEWMILL_PLUGIN='["first_letter.py"]'
export REVIEWMILL_DISABLE='["language", "stars", "polarity", "opinions", "topics"]'

for source in shop plain play notes; do
    reviewmill run $source --source $source
done
for source in shop plain play; do
    query="SELECT review_id FROM review_sentiment WHERE source = '$source' AND text LIKE 'Zebra%' LIMIT 1"
    reviewmill forget --source $source --review "$(sqlite3 reviews.db "$query")"
done
reviewmill forget --source shop --before 2020-01-01
reviewmill forget --source notes --before 2100-01-01

sqlite3 reviews.db 'PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM'
rm reviews.db.lock
