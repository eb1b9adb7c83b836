SELECT theme, COUNT(DISTINCT review_id) AS reviews, MIN(quote) AS example
FROM review_statements
WHERE kind <> 'praise' AND theme IS NOT NULL
GROUP BY theme
ORDER BY reviews DESC, theme
LIMIT 5
