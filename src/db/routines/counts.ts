import { WHOLE_CELL } from "../cells.js";
import { sql } from "../queryable.js";

/** The minute in which a row of `records` was stored. */
export const minute = sql`date_bin('1 minute', stored_at, 'epoch')`;

/**
 * What some transitions add to the counts. They are in `records`, with the mailbox provider as `known_mailbox` if that is at hand.
 *
 * 'state' counts changes of state, and only ever grows. 'reopened' counts, at the time when they ended, the messages
 * that have since been retried, settled or queued again after a bounce. The difference is how many still stand so.
 *
 * Only the cell counts plain hand-offs, which a tenant sees by their results.
 */
export const transitionCounts = sql`
  SELECT ${minute}, 'state', stream, provider, state, reason, count(*), tenant FROM records GROUP BY 1, 3, 4, 5, 6, 8
  UNION ALL
  SELECT ${minute}, 'state', stream, provider, 'sending', verdict_reason, count(*),
         CASE WHEN tenant <> 0 AND verdict_reason IS NULL THEN ${{ text: String(WHOLE_CELL) }} ELSE tenant END
    FROM records WHERE claimed_at IS NOT NULL GROUP BY 1, 3, 4, 6, 8
  UNION ALL
  SELECT ended.at, 'reopened', stream, NULL, ended.state, ended.reason, 1, tenant
    FROM records, LATERAL (
      SELECT at, state, reason FROM postern.transitions WHERE message_id = records.message_id AND seq < records.seq
       ORDER BY seq DESC LIMIT 1) ended
   WHERE (stage = 'operator' OR (stage = 'event' AND records.state <> 'accepted'))
     AND ended.state IN ('accepted', 'blocked', 'failed', 'expired')
  UNION ALL
  SELECT * FROM (
    SELECT ${minute}, 'mailbox', NULL, coalesce(known_mailbox, (SELECT mailbox_provider FROM postern.messages WHERE id = message_id)) AS provider,
           'sent', NULL, count(*), tenant
      FROM records WHERE state = 'accepted' OR (state = 'failed' AND event_id IS NOT NULL) GROUP BY 1, 4, 8) sent
   WHERE provider IS NOT NULL`;
