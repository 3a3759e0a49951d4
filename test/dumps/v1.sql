SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA postern;
CREATE TYPE postern.clue AS (
	message_id uuid,
	provider_ref uuid,
	recipient uuid
);
CREATE TYPE postern.move AS (
	id uuid,
	attempt integer,
	from_states text,
	stage text,
	state text,
	reason text,
	provider text,
	next_provider text,
	delay_ms double precision,
	in_doubt boolean,
	policy text,
	event_id uuid,
	provider_ref uuid,
	detail text
);
CREATE TYPE postern.new_event AS (
	n integer,
	id uuid,
	recipient uuid,
	message_id uuid,
	provider_ref uuid,
	digest uuid,
	occurred_ms bigint,
	received_ms bigint,
	expires_ms bigint,
	schema_version smallint,
	listed boolean,
	conflict boolean,
	kind text,
	lane text,
	provider text,
	account text,
	reason text,
	scope text,
	detail text
);
CREATE TYPE postern.new_fact AS (
	event_id uuid,
	recipient uuid,
	message_id uuid,
	expires_ms bigint,
	lift boolean,
	listed boolean,
	reason text,
	account text,
	scope text,
	stream text,
	provider text
);
CREATE TYPE postern.new_payload AS (
	n integer,
	provider text,
	lane text,
	digest uuid,
	nonce uuid,
	start integer,
	length integer
);
CREATE TYPE postern.new_quarantine AS (
	n integer,
	id uuid,
	event_id uuid,
	message_id uuid,
	provider_ref uuid,
	reason text,
	provider text,
	lane text,
	problem text,
	item text
);
CREATE FUNCTION postern.apply_moves(p_moves postern.move[]) RETURNS SETOF uuid
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_nestloop TO 'off'
    AS $$
BEGIN
  RETURN QUERY
  WITH m AS MATERIALIZED (SELECT *, state IN ('ready', 'held', 'sending', 'unknown') AS waits FROM unnest(p_moves)),
  waiting AS (
    UPDATE postern.outbox o
       SET state = m.state, reason = m.reason, provider = coalesce(m.next_provider, o.provider),
           attempt = o.attempt + (m.state = 'sending')::integer,
           due_at = least(coalesce(postern.now() + trunc(m.delay_ms) * interval '1 millisecond', o.due_at),
                          CASE WHEN m.state = 'ready' THEN o.expires_at END),
           doubt_since = CASE WHEN m.in_doubt THEN coalesce(o.doubt_since, (
             SELECT max(at) FROM postern.transitions WHERE message_id = o.id AND state = 'sending'), (
             SELECT created_at FROM postern.messages WHERE id = o.id)) END
      FROM m WHERE o.id = ANY (ARRAY(SELECT id FROM m WHERE waits)) AND m.waits AND o.id = m.id AND o.attempt = m.attempt AND strpos(m.from_states, o.state) > 0
    RETURNING m.*, o.stream, o.priority),
  ended AS (
    DELETE FROM postern.outbox o USING m WHERE o.id = ANY (ARRAY(SELECT id FROM m WHERE NOT waits)) AND NOT m.waits AND o.id = m.id AND o.attempt = m.attempt AND strpos(m.from_states, o.state) > 0
    RETURNING m.*, o.stream, o.priority),
  -- A reset link is a credential, and is kept no longer than it may be sent.
  wiped AS (DELETE FROM postern.contents WHERE id = ANY (ARRAY(SELECT id FROM ended WHERE priority = 0))),
  -- Events that came before their message could be found can be joined now.
  rejoin AS (
    UPDATE postern.quarantine SET retry_at = postern.now() WHERE id = ANY (ARRAY(
      SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND id = ANY (ARRAY(
        SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND message_id = ANY (ARRAY(SELECT id FROM ended))
        UNION ALL
        SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND provider_ref = ANY (ARRAY(SELECT provider_ref FROM ended))))
         FOR UPDATE SKIP LOCKED)))
  INSERT INTO postern.transitions
    (message_id, attempt, stage, state, stream, reason, provider, policy, event_id, provider_ref, detail)
  SELECT id, attempt + (state = 'sending')::integer, stage, state, stream, reason, provider, policy, event_id, provider_ref,
         decode(detail, 'base64')
    FROM (SELECT * FROM waiting UNION ALL SELECT * FROM ended) moved
  RETURNING message_id;
END $$;
CREATE FUNCTION postern.at(ms bigint) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE
    RETURN to_timestamp(((ms)::double precision / (1000.0)::double precision));
CREATE FUNCTION postern.commit_durably() RETURNS text
    LANGUAGE sql
    RETURN CASE current_setting('synchronous_commit'::text) WHEN 'off'::text THEN set_config('synchronous_commit'::text, 'on'::text, true) ELSE NULL::text END;
CREATE FUNCTION postern.conditions() RETURNS json
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN json_build_object(
    'now', postern.ms(postern.now()),
    'readTo', (SELECT json_object_agg(provider || '/' || name, postern.ms(complete_at)) FROM postern.feeds),
    'probeAt', (SELECT json_object_agg(name, postern.ms(probe_at)) FROM postern.providers WHERE probe_at IS NOT NULL),
    'switches', (SELECT json_object_agg(name || '/' || stream,
                   json_build_object('active', active, 'since', postern.ms(since), 'until', postern.ms(until)))
                   FROM postern.switches));
END $$;
CREATE FUNCTION postern.enqueue(p_request json, p_content text) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  r record;
  m record;
  earlier record;
  slot bigint;
  stored boolean;
  any_stored boolean := false;
  results json[] := '{}';
BEGIN
  SELECT *, greatest(postern.now(), postern.at("scheduledAt")) AS due_at INTO r
    FROM json_to_record(p_request) AS x(stream text, provider text, priority smallint, policy text, key uuid, ref text,
      "contentId" uuid, "contentDigest" uuid, "contentBytes" integer, "scheduledAt" bigint, "expiresAt" bigint,
      "lifetimeMs" bigint, several boolean, conceal boolean, recipients json);
  FOR m IN SELECT * FROM json_to_recordset(r.recipients) AS x(id uuid, recipient uuid, domain uuid, account text, address text)
  LOOP
    slot := CASE WHEN r.key IS NOT NULL THEN 0 END;
    LOOP
      INSERT INTO postern.messages
        (id, created_at, key, key_slot, content_id, content_digest, recipient, stream, policy, account, ref, address)
      VALUES (m.id, postern.now(), r.key, slot, r."contentId", r."contentDigest", m.recipient, r.stream, r.policy,
              m.account, r.ref, decode(m.address, 'base64'))
      ON CONFLICT (key, key_slot) WHERE key IS NOT NULL DO NOTHING;
      stored := FOUND;
      EXIT WHEN stored;
      SELECT id, state, reason, recipient, content_digest AS "contentDigest",
             NOT r.several AND NOT coalesce(account = m.account, recipient = m.recipient) AS conflict,
             -- A relay may pass one mail on in parts, each naming the account. That is no change of address.
             account = m.account AND (content_digest IS DISTINCT FROM r."contentDigest" OR EXISTS (
               SELECT FROM postern.messages WHERE id = s.id AND (redirected_at IS NOT NULL OR replaces IS NOT NULL))) AS moved
        INTO earlier FROM postern.message_states s WHERE key = r.key
       ORDER BY (recipient = m.recipient OR account = m.account) DESC NULLS LAST,
                reason IS NOT DISTINCT FROM 'redirected', recipient <> m.recipient, key_slot <> 0 LIMIT 1;
      EXIT WHEN NOT r.several OR slot <> 0 OR earlier.recipient = m.recipient OR earlier.moved;
      slot := ('x' || right(m.recipient::text, 12))::bit(48)::bigint + 1;
    END LOOP;
    IF stored THEN
      IF r.priority = 0 OR NOT any_stored THEN
        INSERT INTO postern.contents (id, body)
        VALUES (CASE r.priority WHEN 0 THEN m.id ELSE r."contentId" END, decode(p_content, 'base64'));
      END IF;
      any_stored := true;
      INSERT INTO postern.outbox (id, recipient, domain, due_at, dated_at, expires_at, content_bytes, priority, state, stream, provider)
      VALUES (m.id, m.recipient, m.domain, r.due_at, r.due_at,
              coalesce(postern.at(r."expiresAt"), r.due_at + r."lifetimeMs" * interval '1 millisecond'),
              r."contentBytes", r.priority, 'ready', r.stream, r.provider);
      results := results || json_build_object('facts', CASE WHEN NOT r.conceal THEN postern.facts_for(m.recipient, m.domain, m.account) END);
    ELSE
      results := results || json_build_object('earlier', earlier);
    END IF;
  END LOOP;
  RETURN to_json(results);
END $$;
CREATE FUNCTION postern.enqueue_many(p_requests json, p_contents text) RETURNS json[]
    LANGUAGE plpgsql
    AS $$
DECLARE
  given record;
  stored json;
  results json[] := '{}';
BEGIN
  FOR given IN SELECT * FROM ROWS FROM (json_array_elements(p_requests), string_to_table(p_contents, ',')) AS x(request, content)
  LOOP
    stored := postern.enqueue(given.request, given.content);
    results := results || stored;
    IF (stored #>> '{0,earlier,conflict}')::boolean THEN RAISE SQLSTATE 'PN409'; END IF;
  END LOOP;
  RETURN results;
EXCEPTION WHEN SQLSTATE 'PN409' THEN
  RETURN results;
END $$;
CREATE FUNCTION postern.erase_values(p_source text, p_ids uuid[], p_seqs bigint[], p_marks text[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM set_config('postern.amending', 'on', true);
  EXECUTE format(
    'UPDATE postern.%1$I r SET %2$I = decode(''0000'', ''hex'') || substring(sha256(r.%2$I) FOR 16) || decode(given.mark, ''hex'')
       FROM unnest($1, $2, $3) AS given(id, seq, mark) WHERE %3$s AND get_byte(r.%2$I, 0) + get_byte(r.%2$I, 1) > 0',
    p_source,
    CASE WHEN p_source IN ('messages', 'address_changes') THEN 'address' ELSE 'detail' END,
    CASE p_source WHEN 'transitions' THEN 'r.message_id = given.id AND r.seq = given.seq' ELSE 'r.id = given.id' END)
  USING p_ids, p_seqs, p_marks;
  PERFORM set_config('postern.amending', '', true);
END $_$;
CREATE FUNCTION postern.facts_for(p_recipient uuid, p_domain uuid, p_account text) RETURNS json
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
  IF NOT 
  (EXISTS (SELECT FROM postern.facts WHERE recipient IN (p_recipient, p_domain) OFFSET 0)
   OR EXISTS (SELECT FROM postern.facts WHERE account = p_account OFFSET 0)
   OR EXISTS (SELECT FROM postern.address_changes WHERE account = p_account OFFSET 0)) THEN RETURN NULL; END IF;
  RETURN (
    WITH own AS (
      SELECT * FROM postern.facts WHERE recipient IN (p_recipient, p_domain) OR account = p_account
      UNION ALL
      -- What was said of an address while it was the account's counts as said of the account too.
      SELECT f.event_id, f.recipient, f.message_id, f.effective_at, f.expires_at, f.lift, f.listed, f.reason, c.account,
             f.scope, f.stream, f.provider
        FROM postern.address_changes c
        JOIN postern.facts f ON f.recipient = c.previous AND f.effective_at <= c.at AND f.account IS NULL
       WHERE c.account = p_account AND c.previous IS DISTINCT FROM p_recipient),
    related AS (
      SELECT * FROM own
      UNION
      SELECT * FROM postern.facts
       WHERE lift AND (recipient = ANY (ARRAY(SELECT recipient FROM own)) OR account = ANY (ARRAY(SELECT account FROM own))))
    SELECT json_agg(json_build_object(
             'eventId', f.event_id, 'recipient', f.recipient, 'account', f.account, 'reason', f.reason,
             'lift', f.lift, 'listed', f.listed, 'scope', f.scope, 'stream', f.stream, 'provider', f.provider,
             'effectiveAt', postern.ms(f.effective_at), 'expiresAt', postern.ms(f.expires_at),
             'undelivered', strike.message))
      FROM related f
      -- Deliveries are many and matter only beside a transient bounce, so they are read from the events.
      LEFT JOIN LATERAL (
        SELECT coalesce(f.message_id::text, e.provider_ref::text, left(e.id::text, 23)) AS message
          FROM postern.events e
         WHERE f.reason = 'bounce-transient' AND e.id = f.event_id AND NOT EXISTS (
           SELECT FROM postern.events d
            WHERE d.recipient = f.recipient AND d.kind = 'delivered'
              AND d.effective_at > f.effective_at - interval '7 days'
              AND (d.effective_at > f.effective_at OR d.message_id = f.message_id OR d.provider_ref = e.provider_ref)
              AND (SELECT replaced_by FROM postern.corrections WHERE event_id = d.id ORDER BY at DESC, id DESC LIMIT 1) IS NULL)
         LIMIT 1) strike ON true);
END $$;
CREATE FUNCTION postern.find_messages(p_clues postern.clue[]) RETURNS TABLE(n bigint, id uuid, recipient uuid, account text, stream text, waiting json)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_nestloop TO 'off'
    AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  SELECT clue.ordinality, m.*,
         (SELECT json_build_object('state', state, 'attempt', attempt, 'provider', provider, 'inDoubt', doubt_since IS NOT NULL)
            FROM postern.outbox WHERE id = m.id)
    FROM unnest(p_clues) WITH ORDINALITY AS clue, LATERAL (
      (SELECT id, recipient, account, stream FROM postern.messages WHERE id = clue.message_id)
      UNION ALL
      (SELECT sent.* FROM postern.transitions t,
              LATERAL (SELECT id, recipient, account, stream FROM postern.messages WHERE id = t.message_id LIMIT 1) sent
        WHERE t.provider_ref = clue.provider_ref ORDER BY sent.recipient = clue.recipient DESC, sent.id LIMIT 1)
      LIMIT 1) m;
END $$;
CREATE FUNCTION postern.ms(at timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN ((date_part('epoch'::text, at) * (1000)::double precision))::bigint;
CREATE FUNCTION postern.note_records() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF TG_TABLE_NAME = 'transitions' THEN
    INSERT INTO postern.journal (source, size, ids, seqs)
    SELECT TG_TABLE_NAME, count(*), array_agg(message_id), array_agg(seq) FROM added HAVING count(*) > 0;
  ELSE
    INSERT INTO postern.journal (source, size, ids)
    SELECT TG_TABLE_NAME, count(*), array_agg(id) FROM added HAVING count(*) > 0;
  END IF;
  RETURN NULL;
END $$;
CREATE FUNCTION postern.now() RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    RETURN date_bin('00:00:00.001'::interval, statement_timestamp(), '1970-01-01 00:00:00+00'::timestamp with time zone);
CREATE FUNCTION postern.prepare_transaction() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM postern.commit_durably(), set_config('jit', 'off', true);
  -- A stalled process must not keep its row locks. The embedded engine has one session, which must live.
  IF version() NOT LIKE '%PGlite%' THEN
    PERFORM set_config('idle_in_transaction_session_timeout', '30s', true);
  END IF;
END $$;
CREATE FUNCTION postern.prune_records(p_source text, p_ids uuid[], p_seqs bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM set_config('postern.amending', 'on', true);
  CASE p_source
  WHEN 'events' THEN
    UPDATE postern.events
       SET kind = 'pruned', recipient = NULL, message_id = NULL, provider_ref = NULL, payload_digest = NULL, occurred_at = NULL,
           expires_at = NULL, effective_at = ingested_at, lane = '', provider = NULL, account = NULL, scope = NULL, policy = '',
           detail = NULL
     WHERE id = ANY (p_ids) AND reason IS NULL;
    DELETE FROM postern.quarantine WHERE id = ANY (p_ids);
  WHEN 'messages' THEN
    DELETE FROM postern.messages m
     WHERE id = ANY (p_ids) AND key IS NULL AND NOT EXISTS (SELECT FROM postern.outbox WHERE id = m.id);
    UPDATE postern.messages m
       SET pruned_as = (SELECT state FROM postern.message_states WHERE id = m.id), ref = NULL, address = NULL, replaces = NULL,
           addressed_at = NULL, policy = ''
     WHERE id = ANY (p_ids) AND NOT EXISTS (SELECT FROM postern.outbox WHERE id = m.id);
  WHEN 'transitions' THEN
    DELETE FROM postern.transitions t USING unnest(p_ids, p_seqs) AS old(id, seq)
     WHERE t.message_id = old.id AND t.seq = old.seq
       AND NOT EXISTS (SELECT FROM postern.messages WHERE id = old.id AND pruned_as IS NULL);
  WHEN 'audit', 'milestones', 'observations' THEN
    EXECUTE format('DELETE FROM postern.%I WHERE id = ANY ($1)', p_source) USING p_ids;
  END CASE;
  PERFORM set_config('postern.amending', '', true);
END $_$;
CREATE FUNCTION postern.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  -- Set by pruning, erasure and restore. It grants nothing: the role still needs the right to change the table.
  IF current_setting('postern.amending', true) = 'on' THEN RETURN NULL; END IF;
  RAISE EXCEPTION 'postern.% is evidence and is append-only: % is refused', TG_TABLE_NAME, TG_OP
    USING ERRCODE = 'restrict_violation', HINT = 'To end a suppression, run "postern lift".';
END $$;
CREATE FUNCTION postern.store_deliveries(p_payloads postern.new_payload[], p_bodies bytea, p_events postern.new_event[], p_facts postern.new_fact[], p_quarantine postern.new_quarantine[], p_policy text, OUT stored json) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_nestloop TO 'off'
    AS $$
BEGIN
  WITH payload AS MATERIALIZED (SELECT * FROM unnest(p_payloads)),
  vouched AS (
    INSERT INTO postern.payloads (received_at, digest, nonce, provider, lane, body)
    SELECT postern.now(), digest, nonce, provider, lane, substring(p_bodies FROM start FOR length)
      FROM payload WHERE nonce IS NOT NULL ORDER BY nonce
    ON CONFLICT DO NOTHING RETURNING nonce),
  replayed AS MATERIALIZED (SELECT n FROM payload WHERE nonce IS NOT NULL AND nonce NOT IN (SELECT nonce FROM vouched)),
  new_events AS (
    INSERT INTO postern.events
      (id, recipient, message_id, provider_ref, payload_digest, occurred_at, ingested_at, effective_at, expires_at,
       schema_version, listed, conflict, kind, lane, provider, account, reason, scope, policy, detail)
    SELECT id, recipient, message_id, provider_ref, digest, postern.at(occurred_ms), postern.now(),
           least(postern.at(occurred_ms), postern.at(received_ms), postern.now()), postern.at(expires_ms),
           schema_version, listed,
           conflict OR (SELECT true FROM postern.events other
                         WHERE 
  other.id BETWEEN (left(e.id::text, 24) || '000000000000')::uuid AND (left(e.id::text, 24) || 'ffffffffffff')::uuid AND other.id <> e.id ORDER BY other.id LIMIT 1) IS NOT NULL,
           kind, lane, provider, account, reason, scope, p_policy, decode(detail, 'base64')
      FROM unnest(p_events) e WHERE n NOT IN (SELECT n FROM replayed) ORDER BY id, message_id
    ON CONFLICT DO NOTHING RETURNING id, effective_at, payload_digest),
  new_facts AS (
    
  INSERT INTO postern.facts
    (event_id, recipient, message_id, effective_at, expires_at, lift, listed, reason, account, scope, stream, provider)
  SELECT DISTINCT ON (f.event_id) f.event_id, f.recipient, f.message_id, e.effective_at, postern.at(f.expires_ms),
         f.lift, f.listed, f.reason, f.account, f.scope, f.stream, f.provider FROM unnest(p_facts) f JOIN new_events e ON e.id = f.event_id ORDER BY f.event_id, f.message_id),
  new_quarantine AS (
    INSERT INTO postern.quarantine
      (id, event_id, message_id, provider_ref, first_seen_at, retry_at, reason, provider, lane, problem, item)
    SELECT id, event_id, message_id, provider_ref, postern.now(), postern.now() + interval '1 second', reason, provider,
           lane, problem, decode(item, 'base64')
      FROM unnest(p_quarantine)
     WHERE n NOT IN (SELECT n FROM replayed) AND (event_id IS NULL OR event_id IN (SELECT id FROM new_events))
     ORDER BY id
    ON CONFLICT DO NOTHING RETURNING id, event_id),
  -- Polls read the same pages again and again, so a page is kept only if it brought something new.
  kept AS (
    INSERT INTO postern.payloads (received_at, digest, provider, lane, body)
    SELECT postern.now(), digest, provider, lane, substring(p_bodies FROM start FOR length) FROM payload
     WHERE nonce IS NULL
       AND (lane <> 'poll' OR digest IN (SELECT payload_digest FROM new_events) OR EXISTS (SELECT FROM new_quarantine))
     ORDER BY digest
    ON CONFLICT DO NOTHING)
  SELECT json_build_object(
           'events', (SELECT json_agg(id) FROM new_events),
           'quarantined', (SELECT json_agg(id) FROM new_quarantine WHERE event_id IS NULL),
           'replayed', (SELECT json_agg(n) FROM replayed)) INTO stored;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE postern.address_changes (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    recipient uuid NOT NULL,
    previous uuid,
    only_previous boolean NOT NULL,
    account text NOT NULL,
    actor text NOT NULL,
    address bytea
);
CREATE TABLE postern.allowances (
    recipient uuid NOT NULL,
    stream text NOT NULL,
    sent_ms bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    expires_at timestamp with time zone DEFAULT postern.now() NOT NULL
);
CREATE TABLE postern.audit (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    target text,
    detail bytea
);
CREATE TABLE postern.comparison (
    compared_at timestamp with time zone NOT NULL,
    agreed integer NOT NULL
);
CREATE TABLE postern.contents (
    id uuid NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY postern.contents ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE TABLE postern.corrections (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    event_id uuid NOT NULL,
    replaced_by uuid,
    actor text NOT NULL
);
CREATE TABLE postern.counts (
    grain text NOT NULL,
    bucket timestamp with time zone NOT NULL,
    metric text NOT NULL,
    stream text NOT NULL,
    provider text NOT NULL,
    kind text NOT NULL,
    reason text NOT NULL,
    count bigint NOT NULL
)
WITH (fillfactor='70');
CREATE MATERIALIZED VIEW postern.created AS
 SELECT now() AS at
  WITH NO DATA;
CREATE TABLE postern.difference_notes (
    recipient uuid NOT NULL,
    detail bytea
);
CREATE TABLE postern.differences (
    recipient uuid NOT NULL,
    alike uuid,
    observed integer NOT NULL,
    cause text NOT NULL,
    reason_here text,
    reason_there text,
    here jsonb NOT NULL,
    there jsonb NOT NULL,
    detail bytea
);
CREATE TABLE postern.events (
    id uuid NOT NULL,
    recipient uuid,
    message_id uuid,
    provider_ref uuid,
    payload_digest uuid,
    occurred_at timestamp with time zone,
    ingested_at timestamp with time zone NOT NULL,
    effective_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    schema_version smallint NOT NULL,
    listed boolean NOT NULL,
    conflict boolean NOT NULL,
    kind text NOT NULL,
    lane text NOT NULL,
    provider text,
    account text,
    reason text,
    scope text,
    policy text NOT NULL,
    detail bytea
);
CREATE TABLE postern.facts (
    event_id uuid NOT NULL,
    recipient uuid,
    message_id uuid,
    effective_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    lift boolean NOT NULL,
    listed boolean NOT NULL,
    reason text NOT NULL,
    account text,
    scope text,
    stream text,
    provider text
);
CREATE TABLE postern.feeds (
    provider text NOT NULL,
    name text NOT NULL,
    cursor bytea,
    added_at timestamp with time zone DEFAULT postern.now() NOT NULL,
    fence bigint DEFAULT 0 NOT NULL,
    leased_until timestamp with time zone,
    due_at timestamp with time zone DEFAULT postern.now() NOT NULL,
    complete_at timestamp with time zone,
    newest_at timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    problem text,
    unreadable integer DEFAULT 0 NOT NULL,
    gap_since timestamp with time zone
);
CREATE TABLE postern.jobs (
    name text NOT NULL,
    due_at timestamp with time zone DEFAULT postern.now() NOT NULL,
    fence bigint DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    state jsonb
);
CREATE TABLE postern.journal (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    size integer NOT NULL,
    source text NOT NULL,
    ids uuid[] NOT NULL,
    seqs bigint[]
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE ONLY postern.journal ALTER COLUMN ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY postern.journal ALTER COLUMN seqs SET STORAGE EXTERNAL;
ALTER TABLE postern.journal ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME postern.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE postern.keys (
    id smallint NOT NULL,
    purpose text NOT NULL,
    wrapped_by text NOT NULL,
    wrapped bytea NOT NULL,
    active_at timestamp with time zone
);
CREATE TABLE postern.ledger (
    seq bigint NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    source text NOT NULL,
    ids uuid[] NOT NULL,
    seqs bigint[]
);
ALTER TABLE ONLY postern.ledger ALTER COLUMN ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY postern.ledger ALTER COLUMN seqs SET STORAGE EXTERNAL;
CREATE TABLE postern.legal_holds (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    actor text NOT NULL,
    account text,
    ref text
);
CREATE TABLE postern.messages (
    id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    key_slot bigint,
    key uuid,
    content_id uuid NOT NULL,
    content_digest uuid,
    replaces uuid,
    addressed_at timestamp with time zone,
    redirected_at timestamp with time zone,
    recipient uuid NOT NULL,
    stream text NOT NULL,
    policy text NOT NULL,
    account text,
    ref text,
    pruned_as text,
    address bytea
);
CREATE TABLE postern.outbox (
    id uuid NOT NULL,
    recipient uuid NOT NULL,
    domain uuid NOT NULL,
    due_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    dated_at timestamp with time zone DEFAULT postern.now() NOT NULL,
    doubt_since timestamp with time zone,
    attempt integer DEFAULT 0 NOT NULL,
    content_bytes integer NOT NULL,
    priority smallint NOT NULL,
    state text NOT NULL,
    stream text NOT NULL,
    provider text NOT NULL,
    reason text,
    CONSTRAINT outbox_state_check CHECK ((state = ANY (ARRAY['ready'::text, 'held'::text, 'sending'::text, 'unknown'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
CREATE TABLE postern.transitions (
    message_id uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    event_id uuid,
    provider_ref uuid,
    attempt integer NOT NULL,
    stage text NOT NULL,
    state text NOT NULL,
    stream text NOT NULL,
    provider text NOT NULL,
    reason text,
    policy text,
    detail bytea
);
CREATE VIEW postern.message_states AS
 SELECT m.id,
    m.created_at,
    m.key_slot,
    m.key,
    m.content_id,
    m.content_digest,
    m.replaces,
    m.addressed_at,
    m.redirected_at,
    m.recipient,
    m.stream,
    m.policy,
    m.account,
    m.ref,
    m.pruned_as,
    m.address,
    COALESCE(o.state, m.pruned_as, last.state) AS state,
    COALESCE(o.attempt, last.attempt) AS attempt,
    COALESCE(o.provider, last.provider) AS provider,
        CASE
            WHEN (o.id IS NULL) THEN last.reason
            ELSE o.reason
        END AS reason,
    o.due_at,
    o.expires_at
   FROM ((postern.messages m
     LEFT JOIN LATERAL ( SELECT outbox.id,
            outbox.recipient,
            outbox.domain,
            outbox.due_at,
            outbox.expires_at,
            outbox.dated_at,
            outbox.doubt_since,
            outbox.attempt,
            outbox.content_bytes,
            outbox.priority,
            outbox.state,
            outbox.stream,
            outbox.provider,
            outbox.reason
           FROM postern.outbox
          WHERE (outbox.id = m.id)
         LIMIT 1) o ON (true))
     LEFT JOIN LATERAL ( SELECT transitions.message_id,
            transitions.seq,
            transitions.at,
            transitions.event_id,
            transitions.provider_ref,
            transitions.attempt,
            transitions.stage,
            transitions.state,
            transitions.stream,
            transitions.provider,
            transitions.reason,
            transitions.policy,
            transitions.detail
           FROM postern.transitions
          WHERE ((o.id IS NULL) AND (transitions.message_id = m.id))
          ORDER BY transitions.seq DESC
         LIMIT 1) last ON (true));
CREATE TABLE postern.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE postern.milestones (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    name text NOT NULL,
    ref text NOT NULL,
    account text
);
CREATE TABLE postern.observations (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT postern.now() NOT NULL,
    recipient uuid NOT NULL,
    event_id uuid,
    stream text NOT NULL,
    verdict text NOT NULL,
    reason text,
    policy text NOT NULL,
    account text
);
CREATE TABLE postern.origin (
    at timestamp with time zone NOT NULL
);
CREATE TABLE postern.payloads (
    received_at timestamp with time zone NOT NULL,
    digest uuid NOT NULL,
    nonce uuid,
    provider text NOT NULL,
    lane text NOT NULL,
    redacted boolean DEFAULT false NOT NULL,
    body bytea
);
ALTER TABLE ONLY postern.payloads ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE TABLE postern.policies (
    version text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    rules jsonb NOT NULL,
    first_used_at timestamp with time zone DEFAULT postern.now() NOT NULL
);
CREATE TABLE postern.providers (
    name text NOT NULL,
    fault_since timestamp with time zone,
    probe_at timestamp with time zone,
    next_slot_ms double precision DEFAULT 0 NOT NULL
);
CREATE TABLE postern.prunings (
    seq bigint NOT NULL,
    settled boolean NOT NULL,
    bits bytea NOT NULL,
    mark bytea NOT NULL
);
CREATE TABLE postern.quarantine (
    id uuid NOT NULL,
    event_id uuid,
    message_id uuid,
    provider_ref uuid,
    first_seen_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone,
    resolved_at timestamp with time zone,
    attempts integer DEFAULT 0 NOT NULL,
    reason text NOT NULL,
    provider text NOT NULL,
    lane text NOT NULL,
    problem text,
    item bytea
);
CREATE TABLE postern.seals (
    seq bigint NOT NULL,
    oldest timestamp with time zone NOT NULL,
    newest timestamp with time zone NOT NULL,
    horizon timestamp with time zone NOT NULL,
    xid bigint NOT NULL,
    hash bytea NOT NULL,
    signature bytea NOT NULL,
    leaves bytea NOT NULL
);
ALTER TABLE ONLY postern.seals ALTER COLUMN leaves SET STORAGE EXTERNAL;
CREATE TABLE postern.switches (
    name text NOT NULL,
    stream text NOT NULL,
    active boolean NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone
);
ALTER TABLE postern.transitions ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME postern.transitions_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE postern.watermarks (
    provider text NOT NULL,
    occurred_at timestamp with time zone,
    ingested_at timestamp with time zone NOT NULL
);
INSERT INTO postern.audit VALUES ('01a2e0e4-0e2a-7376-bf38-051c5fa22624', '2027-01-04 13:29:31.946+00', 'library', 'pause', 'reports', '\x0002d6053d323393f9c45a734840162e4a3b541c6b7a484cc198298b704e6dc916a4094bb5ac8ee4855b9f11520f9fe90278');
INSERT INTO postern.audit VALUES ('01a2e0e4-0e60-76f7-bc9c-293987273b6e', '2027-01-04 13:29:32.001+00', 'library', 'read-content', '01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', '\x0002221cd5b1e93dd46bd1b298d3e748f3ba718bd280aca52a6d70512879bad5');
INSERT INTO postern.contents VALUES ('01a2e0e4-0d68-73b6-8c28-31566d68b4d5', '\x0002f1981042d3c082c8c4541206165b3de75eae0dbe406caebc8750acb3a4933303015e4e9c0743558b143f55546a0214de128a57cf23f9a9eaf5d82e77a5b90fa0e8a4ea8dd805a8984ec498489b7d7e2e5cb58ab7c27b84fac2c31e5a6075a72f5d5703fa8b40915b221afc892ace2e15f9ffbdcd9c28c77f1043ee0ac98fdff927cdeb7a2e6ccc39c4f4eb9536e4c245120640e3fbc4ece7e2ff1f3787c9ac69cda7b96bfaf299df6d7902fe61ef9c0a2b49e4e4c9d9c0790cd5');
INSERT INTO postern.contents VALUES ('01a2e0e4-0e18-7486-964a-f10060b82200', '\x00026ba786b761f0cb06a17118d726aa69ca8b280ae1c576d58164fba00c29344c4cf16240e982de2cd40869e10a070ae67f4852192698eaa7b8a5ba40ab946c0aefd0a61f0f9ab580d58ab031e32967285de4da577ded2713d11854aabbd6da7c6991594a236253711f83da1deb6c828cfc9c7b9cb439fa75eeffa43bcd354d30507fca0c51ec699322a2f0f49b8e8056a90d78f828cbc7396688c5c1d62ad1e9b98ab2a78f0ba44808b4f50f97088862647ab79eadd07277dd42ea');
INSERT INTO postern.contents VALUES ('01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', '\x00021e6a8d9fa67ad81b8fae8cb514f95b15fd2716eb92beda5fb74e63f8410f88a4ec5bfc03b31a68c12e332b28c22aacfe226027c37249104c28e432de610faaa89732662ba23736b8e2a209098c2d6727099d47ec1b126b2ac73e8922a32832807280d4b1edf781a1194a84345e3bf5fc497af4ae0129cbed15cc878a0dd0d97065867372ce776b18150b1e3812516025a34e1d228cf8cd1f253781df8b4142ced74c63322f60a9d32f79ab5a');
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 13:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 13:29:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.events VALUES ('53c27cf0-ebce-de13-deb6-eedc873e4429', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, NULL, 'f5596464-320f-b06f-e3ef-8675ec2261b6', '2027-01-04 13:29:31.821+00', '2027-01-04 13:29:31.922+00', '2027-01-04 13:29:31.821+00', NULL, 1, false, false, 'complaint', 'webhook', 'main', NULL, 'complaint', NULL, 'b75c26fc', '\x00025a7cf3690cbc4fa2b07fdfa1c777fdc036e294bce76ed2fde9c1a7b81f3a8abf755f02c1369a43e2efc96b163b87389dd4e2592ad57409b03f');
INSERT INTO postern.events VALUES ('818499e0-fd1e-ed43-9f17-3993a62b1e50', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e0e4-0d68-73b6-8c28-31566d68b4d5', NULL, 'f5596464-320f-b06f-e3ef-8675ec2261b6', '2027-01-04 13:29:31.821+00', '2027-01-04 13:29:31.922+00', '2027-01-04 13:29:31.821+00', NULL, 1, false, false, 'bounce-permanent', 'webhook', 'main', NULL, 'bounce-permanent', NULL, 'b75c26fc', '\x000281eb52300d582f317fd738b9506c86cd0072cde339f948f61c573fce1c08c6bba69e3491aeb2c92df4f069cea4082d2bc312d11e6b0d8d0d2dcd78381c07336b448ae697b737119d9a2bc609afbd2642d2935b3aa3ce0d7a40f8b596a24db6307ca7fb');
INSERT INTO postern.events VALUES ('15aba872-7ead-702a-aad0-c86088ff5fc7', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 13:29:31.939+00', '2027-01-04 13:29:31.939+00', NULL, 1, false, false, 'suppress', 'operator', NULL, NULL, 'manual', 'all', 'b75c26fc', '\x00024ae9c0af9a1865672fcd9f70caaa08be9c5b02adcd68140e26e5af8f2a7a7b65f4f09b78044e19efebf2bc6c679ef7ab92e817a3b41a1d991d8b7038a91606de69ec3ee4da84d2b758d0bf929661e99c10fa1a8174a4861756d55e8d0691952181e2');
INSERT INTO postern.events VALUES ('af1b06bc-ffbc-5de0-c5d8-d1bb8de731fe', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 13:29:31.942+00', '2027-01-04 13:29:31.942+00', NULL, 1, false, false, 'lift', 'operator', NULL, NULL, 'manual', NULL, 'b75c26fc', '\x0002624906547e4d2a8f8a5283dca1b651ed76968d8b57e3ffceaf41e7b04d85263b59ad35343f965a1dd323dcee7c79d913cd4d2341d060d36581fbd8fed92bc89665f0df647a446c422560070607b17342955ddb1dab11b5e1e9a3f5097f80c1');
INSERT INTO postern.facts VALUES ('53c27cf0-ebce-de13-deb6-eedc873e4429', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, '2027-01-04 13:29:31.821+00', NULL, false, false, 'complaint', NULL, NULL, NULL, 'main');
INSERT INTO postern.facts VALUES ('818499e0-fd1e-ed43-9f17-3993a62b1e50', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e0e4-0d68-73b6-8c28-31566d68b4d5', '2027-01-04 13:29:31.821+00', NULL, false, false, 'bounce-permanent', 'u1', NULL, 'receipts', 'main');
INSERT INTO postern.facts VALUES ('15aba872-7ead-702a-aad0-c86088ff5fc7', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 13:29:31.939+00', NULL, false, false, 'manual', NULL, 'all', NULL, NULL);
INSERT INTO postern.facts VALUES ('af1b06bc-ffbc-5de0-c5d8-d1bb8de731fe', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 13:29:31.942+00', NULL, true, false, 'manual', NULL, NULL, NULL, NULL);
INSERT INTO postern.jobs VALUES ('prune', '2027-01-04 13:39:31.726+00', 0, 0, NULL);
INSERT INTO postern.jobs VALUES ('tidy', '2027-01-04 14:29:31.785+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('notify-alerts', '2027-01-04 13:30:01.811+00', 1, 0, '[]');
INSERT INTO postern.jobs VALUES ('reputation', '2027-01-04 13:30:01.815+00', 1, 0, NULL);
INSERT INTO postern.journal OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-04 13:29:32.001+00', 1, 'audit', '{01a2e0e4-0e60-76f7-bc9c-293987273b6e}', NULL);
INSERT INTO postern.keys VALUES (1, 'hash', 'e6579d34737b8352', '\x00acd3e35cad105b377b96ebf49ee794f2a9bfef73a5a3f96a1b06104734bb5d720d1cd88911e3492c1d603d64cc39c786bde2ba9ad35aa2c5e53594', NULL);
INSERT INTO postern.keys VALUES (2, 'encrypt', 'e6579d34737b8352', '\xaf8bddff0a7b48f21e050a7ea5b93ea62d192e8f26cd80c0104f6196337ca749bda09f1828820664d5a50d00e30b3cc5c328312410f5ac4ed6f1a120', NULL);
INSERT INTO postern.keys VALUES (3, 'sign', 'e6579d34737b8352', '\x375b56d4d23c42b3e79629650091a07e6d5b77d7cf54441990e2a61184e3c5f32240558bd714438a3586ddca7470c5bf7885acec7655574d3c22b97e', NULL);
INSERT INTO postern.ledger VALUES (1, '2027-01-04 13:29:31.792+00', 'transitions', '{01a2e0e4-0d68-73b6-8c28-31566d68b4d5,01a2e0e4-0d68-73b6-8c28-31566d68b4d5}', '{1,2}');
INSERT INTO postern.ledger VALUES (2, '2027-01-04 13:29:31.792+00', 'policies', '{4ad15b11-b3bc-43a7-bf73-94e19871a296}', NULL);
INSERT INTO postern.ledger VALUES (3, '2027-01-04 13:29:31.792+00', 'messages', '{01a2e0e4-0d68-73b6-8c28-31566d68b4d5}', NULL);
INSERT INTO postern.ledger VALUES (4, '2027-01-04 13:29:31.954+00', 'transitions', '{01a2e0e4-0e18-7486-964a-f10060b82200,01a2e0e4-0e2b-7ccc-8679-7d7e2774e132}', '{3,4}');
INSERT INTO postern.ledger VALUES (5, '2027-01-04 13:29:31.954+00', 'messages', '{01a2e0e4-0e18-7486-964a-f10060b82200,01a2e0e4-0e2b-7ccc-8679-7d7e2774e132}', NULL);
INSERT INTO postern.ledger VALUES (6, '2027-01-04 13:29:31.954+00', 'events', '{818499e0-fd1e-ed43-9f17-3993a62b1e50,53c27cf0-ebce-de13-deb6-eedc873e4429,15aba872-7ead-702a-aad0-c86088ff5fc7,af1b06bc-ffbc-5de0-c5d8-d1bb8de731fe}', NULL);
INSERT INTO postern.ledger VALUES (7, '2027-01-04 13:29:31.954+00', 'audit', '{01a2e0e4-0e2a-7376-bf38-051c5fa22624}', NULL);
INSERT INTO postern.messages VALUES ('01a2e0e4-0d68-73b6-8c28-31566d68b4d5', '2027-01-04 13:29:31.754+00', 0, '23e825c0-e485-3ecd-ddf6-0c5067b8ffec', '01a2e0e4-0d68-73b6-8c28-31566d68b4d5', '51e40706-397d-f331-ffa8-9656ab8d0555', NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', 'u1', 'order:1', NULL, '\x00020fbc168b84ee755b4fb010b65fd9e3246f129d56c2c1a5762a4e83dc4528eb6836867161e3f4d474009bf13585de3358f13de78f15b897f033');
INSERT INTO postern.messages VALUES ('01a2e0e4-0e18-7486-964a-f10060b82200', '2027-01-04 13:29:31.929+00', NULL, NULL, '01a2e0e4-0e18-7486-964a-f10060b82200', NULL, NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', NULL, 'order:1', NULL, '\x0002e66fec8607571c7db043aca9cf87eb2a2d8a2e851d5fd3098280b572d46cd8d5f64820b5ad41e1505a0f04cf0f492cc741d210f83a6da2a5a4');
INSERT INTO postern.messages VALUES ('01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', '2027-01-04 13:29:31.947+00', NULL, NULL, '01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', NULL, NULL, NULL, NULL, 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'reports', 'b75c26fc', NULL, 'order:1', NULL, '\x0002aa7faa4f497a5b40e6b3081e4be697aaf35dca0d3b9085b431ab21fdc0cc83fc0bc577e8264042c9d374d6cc2b57236aa233b5868d3e1998');
INSERT INTO postern.migrations VALUES (1, '2027-01-04 13:29:31.634878+00');
INSERT INTO postern.origin VALUES ('2027-01-04 13:29:31.634878+00');
INSERT INTO postern.outbox VALUES ('01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'c72eea2b-46da-f423-d5ae-d530fb1ce48b', '2027-01-04 13:29:31.949+00', '2027-01-11 13:29:31.947+00', '2027-01-04 13:29:31.947+00', NULL, 0, 144, 1, 'held', 'reports', 'own', 'paused');
INSERT INTO postern.payloads VALUES ('2027-01-04 13:29:31.922+00', 'f5596464-320f-b06f-e3ef-8675ec2261b6', NULL, 'main', 'webhook', false, '\x00026ad2645fad609ed9f74d5cfcf485520b76654ad891bcb44fa07064fd1ed7dbf20513400843c56fc5629318095e03237129bf1b28183ab7b732b6c99382a4022d9b85a9b5c9b6668ab9088cfc0c5e388fc2b3556acebd195553a26e42c8ac03a25f6549ec4dc81705bdd1980c2d45bfdd1a73ad620523f50991e20ec2eb83c113e72825bcec4449fc8705b37526cab0a51f1bb1ed63a2dfaf6d9f75861671146c2153070c5e44d24d1be1d633f52a8e980c947da9eb1fca409cac56703d619e46a9e9935abad6b8cbcde16ac0d094d26781d686674986deb3f741a9d765218d21bb903f2fe11163c207386292fe85021648472717239c479f662be471d8795564ae3bb25e900217b528d460b9a30065171176a0fea2945d31d15778505a428c543942fc15e0339313d6a6777c50360e374a9688eda40b561397897185d2955cff575d5779a91ccb');
INSERT INTO postern.policies VALUES ('b75c26fc', '4ad15b11-b3bc-43a7-bf73-94e19871a296', '{"version": "b75c26fc", "ambiguous": {"hold": 86400000}, "complaint": {"blocks": ["promotional"], "blocksItsStream": true}, "transient": {"hold": 86400000, "within": 604800000, "messages": 3}, "precedence": ["manual", "bounce-permanent", "complaint", "unsubscribe", "provider-suppressed"], "unsubscribe": {"defaultScope": "promotional"}}', '2027-01-04 13:29:31.726+00');
INSERT INTO postern.providers VALUES ('main', NULL, NULL, 0);
INSERT INTO postern.providers VALUES ('own', NULL, NULL, 0);
INSERT INTO postern.quarantine VALUES ('957e537f-541d-1596-87b3-3c32910d82a7', NULL, NULL, NULL, '2027-01-04 13:29:31.922+00', '2027-01-04 13:29:32.922+00', NULL, 0, 'unreadable', 'main', 'webhook', 'missing or of another type: the item', '\x00024b986107b3cd56b39e23aa97f59355be2e5fe4aec839358a6f4b1a52e5fb31872cc553d51f82fe82');
INSERT INTO postern.seals VALUES (1, '2027-01-04 13:29:31.779+00', '2027-01-04 13:29:31.79+00', '1970-01-01 00:00:00+00', 645757, '\xe0192a42b77d44db02d00b20fc4644a8fa6da0a9bfe112fe26ffcb355e949652', '\xe5b653d417b2469f18ee40413d70c171d6a372471952c513dd9b559956a39d8105ba99fed5f3ef274e286a61d11111cfff5714b3486ff3e8706cd22d7ce5df0f', '\xbf6ad2e6ca9d9fc838cf55915b101165d4cd8ebf02809de77237cfd804393fea');
INSERT INTO postern.seals VALUES (2, '2027-01-04 13:29:31.726+00', '2027-01-04 13:29:31.726+00', '1970-01-01 00:00:00+00', 645757, '\x62f38a9b180634c26296ffcbced620af2c51a3903dd3cba753cf3b429c8b1c79', '\xef1560fe258a7098938b37e12133946525b759e40de89aeaae541d4c22d46b3a839c781c0fd4e0432973ac54638bce8f84d315cf7629c963c6bd4aeb15a7fa03', '\xef924606acf38282a0412ba1230b83af');
INSERT INTO postern.seals VALUES (3, '2027-01-04 13:29:31.754+00', '2027-01-04 13:29:31.754+00', '2027-01-04 13:29:31.786+00', 645757, '\x56cb85b2558ab6933369f1ccdfb287a63c97c0ecf5aa3ae715e566cd83920610', '\x6a4d3f6de3ceb1e97c604337e616fceed8ba8e34b1b84c8fcf8edb5e00c3dacdfbcd521a2e349f683dc3b84728dc19818c6e987c6e3f75ab5c414acc79f4c80d', '\x231cd43f37c15b195c7119eea37013d8');
INSERT INTO postern.seals VALUES (4, '2027-01-04 13:29:31.934+00', '2027-01-04 13:29:31.949+00', '2027-01-04 13:29:31.786+00', 645770, '\x6be0818ed62daf3ad1693ce54f9b34aa379a45b31b33d094a7fb55a64ddd9972', '\x421b157b2c704b290892054739e50688670ecaa94871ba4bed9e4ea4a647e54db8892803748d62a331ece0d9bcd4e875f7a935d75237bb45366e0ed9a358ea0d', '\x80f043953d0a88f578b558d4b1d7939a4c6707c54ef9e4e974069df21ffb933c');
INSERT INTO postern.seals VALUES (5, '2027-01-04 13:29:31.929+00', '2027-01-04 13:29:31.947+00', '2027-01-04 13:29:31.786+00', 645770, '\xeb70cc6b217406281f3aef90e51babce1ebe8f76df32b25c0f97e91aa4ec0a63', '\xa6e85158f243ddf212c6abd6c742e40e33b16b9442687f0bddaff8867bf473361978e66b3f8d7197ffe2e7e1e542cfba6a9cb81c05aca845e712884ff761750e', '\xbfb8e95be1e779c0544d35f19dfe027e1a234c6940078fc6244f5165259c7396');
INSERT INTO postern.seals VALUES (6, '2027-01-04 13:29:31.922+00', '2027-01-04 13:29:31.942+00', '2027-01-04 13:29:31.786+00', 645770, '\x9caba7a327a6787fb5f1228e09b4dcad38268ba3fd379c9930f39564670c9367', '\x6a51224255a4c33f0565b35ce0c57e4859e35fab06272775409d1d0e3cf7965d1009dbd5b37af90989b0e623037602e3bcc14017a8cc167f2d858e310b903707', '\x59d1085d0518cdf623c4ad0e78d05f4e08a7d8578784ed5dc6bc27d7d1b8e8a63d0514350bedb1272b9c185642ad45a33fc4da229dfbb35045f6dd6e716f51cc');
INSERT INTO postern.seals VALUES (7, '2027-01-04 13:29:31.946+00', '2027-01-04 13:29:31.946+00', '2027-01-04 13:29:31.953+00', 645770, '\x852b53ced19d9f52e9e73315a1f844215b9695f6958898e148fa8ff691948648', '\xba9ba62c34cc49d75581dab068ce2ed80ee70a5017cce27d605f4d5dd8d74b202d39d68974ae7ad518c4c575f1ed09767b4f9d6022875108a68ea0431fd11105', '\x29d1f9fd30374ffc9992bf7d3a588db6');
INSERT INTO postern.switches VALUES ('pause', 'reports', true, '2027-01-04 13:29:31.945+00', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0e4-0d68-73b6-8c28-31566d68b4d5', 1, '2027-01-04 13:29:31.779+00', NULL, NULL, 1, 'claim', 'sending', 'receipts', 'own', NULL, 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0e4-0d68-73b6-8c28-31566d68b4d5', 2, '2027-01-04 13:29:31.79+00', NULL, '250de7a6-b4ba-17c5-ef52-924fdb757ee8', 1, 'handoff', 'accepted', 'receipts', 'own', NULL, NULL, '\x0002ce2fe168ecf6b40f27c66c73ebdd34d9318f425c8915905efea5feddeed897ac9606006ce512f8b9f1798136727ac7');
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0e4-0e18-7486-964a-f10060b82200', 3, '2027-01-04 13:29:31.934+00', '818499e0-fd1e-ed43-9f17-3993a62b1e50', NULL, 0, 'enqueue', 'blocked', 'receipts', 'own', 'bounce-permanent', 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0e4-0e2b-7ccc-8679-7d7e2774e132', 4, '2027-01-04 13:29:31.949+00', NULL, NULL, 0, 'enqueue', 'held', 'reports', 'own', 'paused', 'b75c26fc', NULL);
INSERT INTO postern.watermarks VALUES ('main', '2027-01-04 13:29:31.821+00', '2027-01-04 13:29:31.922+00');
SELECT pg_catalog.setval('postern.journal_id_seq', 13, true);
SELECT pg_catalog.setval('postern.transitions_seq_seq', 4, true);
ALTER TABLE ONLY postern.address_changes
    ADD CONSTRAINT address_changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.allowances
    ADD CONSTRAINT allowances_pkey PRIMARY KEY (recipient, stream);
ALTER TABLE ONLY postern.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.comparison
    ADD CONSTRAINT comparison_pkey PRIMARY KEY (compared_at);
ALTER TABLE ONLY postern.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.corrections
    ADD CONSTRAINT corrections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (grain, bucket, metric, stream, provider, kind, reason);
ALTER TABLE ONLY postern.difference_notes
    ADD CONSTRAINT difference_notes_pkey PRIMARY KEY (recipient);
ALTER TABLE ONLY postern.differences
    ADD CONSTRAINT differences_pkey PRIMARY KEY (recipient);
ALTER TABLE ONLY postern.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY postern.feeds
    ADD CONSTRAINT feeds_pkey PRIMARY KEY (provider, name);
ALTER TABLE ONLY postern.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);
ALTER TABLE ONLY postern.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id, wrapped_by);
ALTER TABLE ONLY postern.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY postern.legal_holds
    ADD CONSTRAINT legal_holds_account_key UNIQUE (account);
ALTER TABLE ONLY postern.legal_holds
    ADD CONSTRAINT legal_holds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.legal_holds
    ADD CONSTRAINT legal_holds_ref_key UNIQUE (ref);
ALTER TABLE ONLY postern.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY postern.milestones
    ADD CONSTRAINT milestones_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.observations
    ADD CONSTRAINT observations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.origin
    ADD CONSTRAINT origin_pkey PRIMARY KEY (at);
ALTER TABLE ONLY postern.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (received_at, digest);
ALTER TABLE ONLY postern.policies
    ADD CONSTRAINT policies_id_key UNIQUE (id);
ALTER TABLE ONLY postern.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (version);
ALTER TABLE ONLY postern.providers
    ADD CONSTRAINT providers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY postern.prunings
    ADD CONSTRAINT prunings_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY postern.quarantine
    ADD CONSTRAINT quarantine_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.seals
    ADD CONSTRAINT seals_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY postern.switches
    ADD CONSTRAINT switches_pkey PRIMARY KEY (name, stream);
ALTER TABLE ONLY postern.transitions
    ADD CONSTRAINT transitions_pkey PRIMARY KEY (message_id, seq);
ALTER TABLE ONLY postern.watermarks
    ADD CONSTRAINT watermarks_pkey PRIMARY KEY (provider);
CREATE INDEX address_changes_account ON postern.address_changes USING btree (account, at);
CREATE INDEX audit_at ON postern.audit USING btree (at);
CREATE INDEX audit_target ON postern.audit USING btree (target, at);
CREATE INDEX corrections_event ON postern.corrections USING btree (event_id, at);
CREATE INDEX differences_order ON postern.differences USING btree (observed, recipient);
CREATE INDEX events_account ON postern.events USING btree (account) WHERE (account IS NOT NULL);
CREATE INDEX events_by_operator ON postern.events USING btree (ingested_at) WHERE (lane = 'operator'::text);
CREATE INDEX events_message ON postern.events USING btree (message_id) WHERE (message_id IS NOT NULL);
CREATE INDEX events_recipient ON postern.events USING btree (recipient, effective_at);
CREATE INDEX facts_account ON postern.facts USING btree (account) WHERE (account IS NOT NULL);
CREATE INDEX facts_lifts ON postern.facts USING btree (recipient) WHERE lift;
CREATE INDEX facts_recipient ON postern.facts USING btree (recipient);
CREATE INDEX facts_shown ON postern.facts USING btree ((
CASE
    WHEN listed THEN 'provider-suppressed'::text
    ELSE reason
END), effective_at, event_id) WHERE (NOT lift);
CREATE INDEX messages_account ON postern.messages USING btree (account) WHERE (account IS NOT NULL);
CREATE UNIQUE INDEX messages_key ON postern.messages USING btree (key, key_slot) WHERE (key IS NOT NULL);
CREATE INDEX messages_recipient ON postern.messages USING btree (recipient, created_at);
CREATE INDEX messages_ref ON postern.messages USING btree (ref) WHERE (ref IS NOT NULL);
CREATE INDEX messages_replaces ON postern.messages USING btree (replaces) WHERE (replaces IS NOT NULL);
CREATE INDEX milestones_account ON postern.milestones USING btree (account) WHERE (account IS NOT NULL);
CREATE INDEX milestones_ref ON postern.milestones USING btree (ref);
CREATE INDEX observations_recipient ON postern.observations USING btree (recipient, at);
CREATE INDEX outbox_expiry ON postern.outbox USING btree (expires_at) WHERE (state = ANY (ARRAY['held'::text, 'unknown'::text]));
CREATE INDEX outbox_handed_off ON postern.outbox USING btree (state, due_at) WHERE (state = ANY (ARRAY['sending'::text, 'unknown'::text]));
CREATE INDEX outbox_held ON postern.outbox USING btree (stream, due_at) WHERE (state = 'held'::text);
CREATE INDEX outbox_ready ON postern.outbox USING btree (provider, priority, due_at) WHERE (state = 'ready'::text);
CREATE UNIQUE INDEX payloads_nonce ON postern.payloads USING btree (nonce) WHERE (nonce IS NOT NULL);
CREATE INDEX prunings_unsettled ON postern.prunings USING btree (seq) WHERE (NOT settled);
CREATE INDEX quarantine_due ON postern.quarantine USING btree (retry_at) WHERE ((resolved_at IS NULL) AND (retry_at IS NOT NULL));
CREATE INDEX quarantine_message ON postern.quarantine USING btree (message_id) WHERE ((resolved_at IS NULL) AND (message_id IS NOT NULL));
CREATE INDEX quarantine_open ON postern.quarantine USING btree (first_seen_at) WHERE ((resolved_at IS NULL) AND (reason <> 'foreign'::text));
CREATE INDEX quarantine_provider_ref ON postern.quarantine USING btree (provider_ref) WHERE ((resolved_at IS NULL) AND (provider_ref IS NOT NULL));
CREATE INDEX seals_span ON postern.seals USING gist (tstzrange(oldest, newest, '[]'::text));
CREATE INDEX transitions_by_operator ON postern.transitions USING btree (at) WHERE (stage = 'operator'::text);
CREATE INDEX transitions_provider_ref ON postern.transitions USING btree (provider_ref) WHERE (provider_ref IS NOT NULL);
CREATE INDEX transitions_unsent ON postern.transitions USING btree (state, message_id) WHERE (state = ANY (ARRAY['blocked'::text, 'failed'::text, 'expired'::text, 'cancelled'::text]));
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.address_changes FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.audit FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.corrections FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.events FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.ledger FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.messages FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.milestones FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.observations FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.policies FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.seals FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON postern.transitions FOR EACH STATEMENT EXECUTE FUNCTION postern.refuse_change();
CREATE TRIGGER note_records AFTER INSERT ON postern.address_changes REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.audit REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.corrections REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.events REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.messages REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.milestones REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.observations REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.policies REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
CREATE TRIGGER note_records AFTER INSERT ON postern.transitions REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION postern.note_records();
REFRESH MATERIALIZED VIEW postern.created;
