-- Every CLICS feed starts by asking which languages a contest's teams have used.
CREATE INDEX submissions_by_language ON submissions (contest, language) WHERE team IS NOT NULL AND mode = 'submit';
