SELECT aspect, COUNT(DISTINCT review_id) AS reviews, MIN(sentence) AS example
FROM aspect_sentiment
WHERE polarity = 'negative'
GROUP BY aspect
ORDER BY reviews DESC, aspect
LIMIT 5
