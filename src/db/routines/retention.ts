import { sql } from "../queryable.js";
import { inScope } from "../scope.js";
import { isWaiting } from "./claims.js";

/** The caller names the removed tenants, since a cell's worker does not have their table. The installation's own is never one. */
const isOfRemovedTenant = sql`tenant <> 0 AND tenant = ANY (p_removed)`;

/** The only two ways in which a stored record can change. */
export const retention = inScope(sql`
-- An event keeps its id and a keyed message its key, so that the constraints which drop repeats need no other table.
-- A removed tenant has no repeats, so its records go whole.
CREATE FUNCTION postern.prune_records(p_cell smallint, p_source text, p_ids uuid[], p_seqs bigint[], p_removed integer[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('postern.amending', 'on', true);
  CASE p_source
  WHEN 'events' THEN
    DELETE FROM postern.events WHERE id = ANY (p_ids) AND ${isOfRemovedTenant};
    UPDATE postern.events
       SET kind = 'pruned', recipient = NULL, message_id = NULL, provider_ref = NULL, payload_digest = NULL, occurred_at = NULL,
           expires_at = NULL, effective_at = ingested_at, lane = '', provider = NULL, account = NULL, scope = NULL, policy = '',
           detail = NULL, reason = NULL
     WHERE id = ANY (p_ids) AND reason IS NULL;
    DELETE FROM postern.quarantine WHERE id = ANY (p_ids);
  WHEN 'messages' THEN
    DELETE FROM postern.messages m
     WHERE id = ANY (p_ids) AND (key IS NULL OR ${isOfRemovedTenant}) AND NOT ${isWaiting(sql`m.id`)};
    UPDATE postern.messages m
       SET pruned_as = (SELECT state FROM postern.message_states WHERE id = m.id), ref = NULL, address = NULL, replaces = NULL,
           addressed_at = NULL, policy = '', tag_keys = NULL, tags = NULL, scheduled_at = NULL, mailbox_provider = NULL, sender = NULL
     WHERE id = ANY (p_ids) AND NOT ${isWaiting(sql`m.id`)};
  WHEN 'transitions' THEN
    DELETE FROM postern.transitions t USING unnest(p_ids, p_seqs) AS old(id, seq)
     WHERE t.message_id = old.id AND t.seq = old.seq
       AND NOT EXISTS (SELECT FROM postern.messages WHERE id = old.id AND pruned_as IS NULL);
  WHEN 'address_changes' THEN
    DELETE FROM postern.address_changes WHERE id = ANY (p_ids) AND ${isOfRemovedTenant};
  WHEN 'corrections' THEN
    DELETE FROM postern.corrections WHERE id = ANY (p_ids) AND ${isOfRemovedTenant};
  WHEN 'audit', 'milestones', 'observations' THEN
    EXECUTE format('DELETE FROM postern.%I WHERE cell = $2 AND id = ANY ($1)', p_source) USING p_ids, p_cell;
  END CASE;
  PERFORM set_config('postern.amending', '', true);
END $$;

-- Replaces an encrypted value with two zero bytes, the digest that was sealed for it, and a keyed mark that proves the erasure.
-- Postgres may have no statistics on the cell, so the rows are read by their keys and then joined by hash.
CREATE FUNCTION postern.erase_values(p_cell smallint, p_source text, p_ids uuid[], p_seqs bigint[], p_marks text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_nestloop = off SET jit = off AS $$
BEGIN
  PERFORM set_config('postern.amending', 'on', true);
  -- Tags are not sealed. They go with their message's address, or alone as the source 'tags'.
  IF p_source IN ('messages', 'tags') THEN
    UPDATE postern.messages SET tag_keys = NULL, tags = NULL WHERE id = ANY (p_ids) AND tags IS NOT NULL;
  END IF;
  IF p_source <> 'tags' THEN EXECUTE format(
    'UPDATE postern.%1$I r SET %2$I = decode(''0000'', ''hex'') || substring(sha256(r.%2$I) FOR 16) || decode(given.mark, ''hex'')
       FROM unnest($1, $2, $3) AS given(id, seq, mark)
      WHERE r.cell = $4 AND r.%3$I = ANY ($1) AND r.%3$I = given.id AND %4$s AND get_byte(r.%2$I, 0) + get_byte(r.%2$I, 1) > 0',
    p_source,
    CASE WHEN p_source IN ('messages', 'address_changes') THEN 'address' ELSE 'detail' END,
    CASE p_source WHEN 'transitions' THEN 'message_id' ELSE 'id' END,
    CASE p_source WHEN 'transitions' THEN 'r.seq = given.seq' ELSE 'true' END)
  USING p_ids, p_seqs, p_marks, p_cell;
  END IF;
  PERFORM set_config('postern.amending', '', true);
END $$;

REVOKE EXECUTE ON FUNCTION postern.prune_records, postern.erase_values FROM PUBLIC;
`);
