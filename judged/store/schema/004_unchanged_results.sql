-- A rejudge leaves most results as they were. Not writing those again makes applying it three times as fast.
DROP TRIGGER current_result;

CREATE TRIGGER current_result AFTER UPDATE OF judged_run, hand_run ON submissions
WHEN (new.verdict, new.exact_score, new.group_scores) IS NOT (
    SELECT verdict, exact_score, group_scores FROM judgements
    WHERE submission = new.id AND run = coalesce(new.hand_run, new.judged_run)
)
BEGIN
    UPDATE submissions SET (verdict, exact_score, group_scores) = (
        SELECT verdict, exact_score, group_scores FROM judgements
        WHERE submission = new.id AND run = coalesce(new.hand_run, new.judged_run)
    ) WHERE id = new.id;
END;
