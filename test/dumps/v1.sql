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
    SELECT id, recipient, message_id, provider_ref, digest, postern.at(occurred_ms), (SELECT postern.now()),
           least(postern.at(occurred_ms), postern.at(received_ms), (SELECT postern.now())), postern.at(expires_ms),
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
    SELECT (SELECT postern.now()), digest, provider, lane, substring(p_bodies FROM start FOR length) FROM payload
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
INSERT INTO postern.audit VALUES ('01a2e0a1-f581-7613-859b-923b0a1d4811', '2027-01-04 12:17:20.257+00', 'library', 'pause', 'reports', '\x00020c41d4c9935db60900d070d8028b9bbbb88095111d45c492a40fd022bd1301dd96dc21a8d1a5cc5d7f23706a4565f7d0');
INSERT INTO postern.audit VALUES ('01a2e0a1-f5b4-7513-a8a1-7ad61372f327', '2027-01-04 12:17:20.308+00', 'library', 'read-content', '01a2e0a1-f582-7db8-8797-4235e5a210be', '\x00026657a6b3a0e5ab964cb4ff1fa99e05ce7fa3920c41c963df60dc906bddce');
INSERT INTO postern.contents VALUES ('01a2e0a1-f4c1-756c-9c19-a75561f85c64', '\x00020f8c8df33f17e01364a92d42b58b20f8ea68c91ba4b9b47bb90380f71fb80dbfe587130c807c9614a9fa3a70c8a5f5b7ee98e18847cabe9602537b030ec63519a7d54b36f5448c7d351d8ef7d125d0ed541285f3b33612e9272e53081460b14ce259fef7d84a1b64117f7d9058cdd9f8e01aaffebbfe2ae76237d9eb0b972fa14bc92bd8c982dbd8092cb55d2ad69d95c4c37904b907ce6d0630f48c38de14673d83b5df9079bea3e1d0dbe1ec389b40ceff0d6d6b4fa49b3142');
INSERT INTO postern.contents VALUES ('01a2e0a1-f56f-7b6d-80f3-50674de00558', '\x00021682383a93978d08b104e5c21d1a572bc1098f3fc19fc26f8f584d0dffc7dfe10f0f9975d8a2fab80ababed9fa5343b973b81160c7e5c064720ccb38ccbc5b5940faa3abd6f760cfdaa1f786d56df099144e587de8c566c8d93cde1537aba354fda060a05cd07701474fd34a3eb7d8229b103320393be7ca653c4a05f8dc5ecdcd338a234953a04c017464fc8c50c6ac54bca8cccfb657d2c13567473886854c5574c823ed8d56b609c4bfbca5b1fe0d8f346af8702a690f69ab');
INSERT INTO postern.contents VALUES ('01a2e0a1-f582-7db8-8797-4235e5a210be', '\x00028e38a5b2a0a7e4146f5e2363f95be1a0d165b4d01fd0df95d6e24f1b8f4f1c59e08ea6deccefc538a3d96ac89ad03bb5444a96a69c96acf8203577a25d1b319165e702416da7c0b36b06adce6c985a7ab23eace6614bd6493d12aaac065be67df595f570c59b04a98057e13065325e9048ba447b0816a1e84385fd01667a4ae09126633ff71c733646ba12d9e4fcee7c0f03f0a8480fbff30d9fada77ec6e0c8e0af7231cb9a1ed8d8c877bd');
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 12:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 12:17:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 202);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.events VALUES ('53c27cf0-ebce-de13-deb6-0e465b56e581', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, NULL, 'e15d1f85-b512-2e76-f75e-c211e0ed94e4', '2027-01-04 12:17:20.133+00', '2027-01-04 12:17:20.234+00', '2027-01-04 12:17:20.133+00', NULL, 1, false, false, 'complaint', 'webhook', 'main', NULL, 'complaint', NULL, 'b75c26fc', '\x000209d65766ede48dabce06b83e85f73950a4f979297a2751ca4178081b3a457f2587f0a9e71636bc9e77e14ede979e169b9b88603bbbe7c718ac');
INSERT INTO postern.events VALUES ('818499e0-fd1e-ed43-9f17-c3faae58f028', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e0a1-f4c1-756c-9c19-a75561f85c64', NULL, 'e15d1f85-b512-2e76-f75e-c211e0ed94e4', '2027-01-04 12:17:20.133+00', '2027-01-04 12:17:20.234+00', '2027-01-04 12:17:20.133+00', NULL, 1, false, false, 'bounce-permanent', 'webhook', 'main', NULL, 'bounce-permanent', NULL, 'b75c26fc', '\x00025c34fa26546d7e76f04317d11becd2e73f2d23c81daf965087f2383a05e1e818776c9c2ba7388e4da9ed1328ff8b899d12fa44bcf5fac7ac248a3bf08b35b34671a8493b4c34d01c9f233be7889ed03908ff262a45d72fa2cf7779311159fab6a9d839');
INSERT INTO postern.events VALUES ('d868c5ed-ac55-dfec-4ba4-98ea58a13818', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 12:17:20.25+00', '2027-01-04 12:17:20.25+00', NULL, 1, false, false, 'suppress', 'operator', NULL, NULL, 'manual', 'all', 'b75c26fc', '\x0002d64fb403c902d601d8d48acf93d6a382259eabc135d4aa729a4a5aaf8fd57fefe10df3831fb2ce1dacbd658eec40925986a525abe2231d9f10fe690ffd1ef59fc0e9b4992d6e6b31b069f57dafb562f1efa5c5b20b52fbe143d9fa604a91911eccbd');
INSERT INTO postern.events VALUES ('15134b91-a07f-21b8-e42f-28bcf94c4145', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 12:17:20.253+00', '2027-01-04 12:17:20.253+00', NULL, 1, false, false, 'lift', 'operator', NULL, NULL, 'manual', NULL, 'b75c26fc', '\x0002a64a7254e37c9c7cb220c730e2971533b981a5877e6a0de7a4941d438666835af7853096075b117339bd1ba104c309f84f5ea2803292dbf9c924e640e48c2f97e1df31e5a572f39c7e6e91eadc3716d777198a32afb803d285d331f1fe9f9e');
INSERT INTO postern.facts VALUES ('53c27cf0-ebce-de13-deb6-0e465b56e581', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, '2027-01-04 12:17:20.133+00', NULL, false, false, 'complaint', NULL, NULL, NULL, 'main');
INSERT INTO postern.facts VALUES ('818499e0-fd1e-ed43-9f17-c3faae58f028', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e0a1-f4c1-756c-9c19-a75561f85c64', '2027-01-04 12:17:20.133+00', NULL, false, false, 'bounce-permanent', 'u1', NULL, 'receipts', 'main');
INSERT INTO postern.facts VALUES ('d868c5ed-ac55-dfec-4ba4-98ea58a13818', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 12:17:20.25+00', NULL, false, false, 'manual', NULL, 'all', NULL, NULL);
INSERT INTO postern.facts VALUES ('15134b91-a07f-21b8-e42f-28bcf94c4145', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 12:17:20.253+00', NULL, true, false, 'manual', NULL, NULL, NULL, NULL);
INSERT INTO postern.jobs VALUES ('prune', '2027-01-04 12:27:20.043+00', 0, 0, NULL);
INSERT INTO postern.jobs VALUES ('tidy', '2027-01-04 13:17:20.101+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('reputation', '2027-01-04 12:17:50.118+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('notify-alerts', '2027-01-04 12:17:50.13+00', 1, 0, '[]');
INSERT INTO postern.journal OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-04 12:17:20.308+00', 1, 'audit', '{01a2e0a1-f5b4-7513-a8a1-7ad61372f327}', NULL);
INSERT INTO postern.keys VALUES (1, 'hash', 'e6579d34737b8352', '\x9455afb88b9d204a1f11cc309c112915b0a435b8a741cb14a868230e5e4dc1ac227a2c5cb2c2073b7a4270b87126bab3736506b634218b629c10182f', NULL);
INSERT INTO postern.keys VALUES (2, 'encrypt', 'e6579d34737b8352', '\x52c6cdf415e2b731aaf255a40892a7b8f267b35c65a90dc36eba93e33d0342f4c185b7cfb5727ebf47c7b740d5b183dda67284139a0ff6d2989b9c2a', NULL);
INSERT INTO postern.keys VALUES (3, 'sign', 'e6579d34737b8352', '\x32a5353948cf0e96b3a1021ab9fbe0d9fc2d8f41a9f189dccdb0288832c13b59c78e350a74bf352b000e00522950263f9c6591575fef0d1abb2d1948', NULL);
INSERT INTO postern.ledger VALUES (1, '2027-01-04 12:17:20.099+00', 'transitions', '{01a2e0a1-f4c1-756c-9c19-a75561f85c64}', '{1}');
INSERT INTO postern.ledger VALUES (2, '2027-01-04 12:17:20.099+00', 'policies', '{a6d00c9a-0168-46b6-8ad2-ec9c3cb6ae54}', NULL);
INSERT INTO postern.ledger VALUES (3, '2027-01-04 12:17:20.099+00', 'messages', '{01a2e0a1-f4c1-756c-9c19-a75561f85c64}', NULL);
INSERT INTO postern.ledger VALUES (4, '2027-01-04 12:17:20.114+00', 'transitions', '{01a2e0a1-f4c1-756c-9c19-a75561f85c64}', '{2}');
INSERT INTO postern.ledger VALUES (5, '2027-01-04 12:17:20.264+00', 'transitions', '{01a2e0a1-f56f-7b6d-80f3-50674de00558,01a2e0a1-f582-7db8-8797-4235e5a210be}', '{3,4}');
INSERT INTO postern.ledger VALUES (6, '2027-01-04 12:17:20.264+00', 'messages', '{01a2e0a1-f56f-7b6d-80f3-50674de00558,01a2e0a1-f582-7db8-8797-4235e5a210be}', NULL);
INSERT INTO postern.ledger VALUES (7, '2027-01-04 12:17:20.264+00', 'events', '{818499e0-fd1e-ed43-9f17-c3faae58f028,53c27cf0-ebce-de13-deb6-0e465b56e581,d868c5ed-ac55-dfec-4ba4-98ea58a13818,15134b91-a07f-21b8-e42f-28bcf94c4145}', NULL);
INSERT INTO postern.ledger VALUES (8, '2027-01-04 12:17:20.264+00', 'audit', '{01a2e0a1-f581-7613-859b-923b0a1d4811}', NULL);
INSERT INTO postern.messages VALUES ('01a2e0a1-f4c1-756c-9c19-a75561f85c64', '2027-01-04 12:17:20.066+00', 0, '23e825c0-e485-3ecd-ddf6-0c5067b8ffec', '01a2e0a1-f4c1-756c-9c19-a75561f85c64', '51e40706-397d-f331-ffa8-9656ab8d0555', NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', 'u1', 'order:1', NULL, '\x0002a84fe95a54c4d3ec8b5cba8d566739a46b6103773f428ac940bb700831b26711e12428660052202cddfbd6f4a0b032fa3ded2b5d35f5f9ee51');
INSERT INTO postern.messages VALUES ('01a2e0a1-f56f-7b6d-80f3-50674de00558', '2027-01-04 12:17:20.239+00', NULL, NULL, '01a2e0a1-f56f-7b6d-80f3-50674de00558', NULL, NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', NULL, 'order:1', NULL, '\x0002c6996d999cd630794f512c07a74aaae70ae92ff9bbc187acee83e1ecc07963807c647d4a1566fd2b3c0490438fd597fd3b9c688126bb5ab9c4');
INSERT INTO postern.messages VALUES ('01a2e0a1-f582-7db8-8797-4235e5a210be', '2027-01-04 12:17:20.259+00', NULL, NULL, '01a2e0a1-f582-7db8-8797-4235e5a210be', NULL, NULL, NULL, NULL, 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'reports', 'b75c26fc', NULL, 'order:1', NULL, '\x0002eee2d9f5db30cae42da0f6a0887acb88c8ad37a4c1662c7441c6a6caeb194ec43db54713cb061823b6dbd1ad3003eeadc4d319e337a3db3e');
INSERT INTO postern.migrations VALUES (1, '2027-01-04 12:17:19.937391+00');
INSERT INTO postern.origin VALUES ('2027-01-04 12:17:19.937391+00');
INSERT INTO postern.outbox VALUES ('01a2e0a1-f582-7db8-8797-4235e5a210be', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'c72eea2b-46da-f423-d5ae-d530fb1ce48b', '2027-01-04 12:17:20.26+00', '2027-01-11 12:17:20.259+00', '2027-01-04 12:17:20.259+00', NULL, 0, 144, 1, 'held', 'reports', 'own', 'paused');
INSERT INTO postern.payloads VALUES ('2027-01-04 12:17:20.234+00', 'e15d1f85-b512-2e76-f75e-c211e0ed94e4', NULL, 'main', 'webhook', false, '\x0002257254e3f7ca98b1f4c65a57a3c65b287edf7439b278dbbacbd7dccd020a7843b96292fd200baaffb45baf00a49bf3871ae55b064bda94d478091d5849302dba88a05c09f13061d10b9066219a82a474e4c94ce0766a3d561908e170b68028059583d437e7d762b7685b01b73ae44599bc245ce5c4a7c50fb79b6363fa2d6b52ea8826157d485cec9b9c4f3bbff011d6bcbfe4399a96a2b9c1cb96b9a391f9e9c86b2787f7fe9857d83377698cc693d808c16cebb2eba14aaf5c5fe75875f9961ffffa2a78e4851e6169f6b410dbed3c18c25f940ef02c37f5ba3ec7ec8ac24ef528258c129a096425fe3a2a8367eb6133525ae15ac9da44aba40270af97b9b80059f8ceab98ee3cdcd72462ea29eba286377ea532b39355596835689155025fae7627c7073f2866cdc104e215d6d5ec81b8a88c8aa3efd06673c031e1d93e7fd0904e3a4fbf3e');
INSERT INTO postern.policies VALUES ('b75c26fc', 'a6d00c9a-0168-46b6-8ad2-ec9c3cb6ae54', '{"version": "b75c26fc", "ambiguous": {"hold": 86400000}, "complaint": {"blocks": ["promotional"], "blocksItsStream": true}, "transient": {"hold": 86400000, "within": 604800000, "messages": 3}, "precedence": ["manual", "bounce-permanent", "complaint", "unsubscribe", "provider-suppressed"], "unsubscribe": {"defaultScope": "promotional"}}', '2027-01-04 12:17:20.043+00');
INSERT INTO postern.providers VALUES ('main', NULL, NULL, 0);
INSERT INTO postern.providers VALUES ('own', NULL, NULL, 0);
INSERT INTO postern.quarantine VALUES ('957e537f-541d-1596-87b3-3c32910d82a7', NULL, NULL, NULL, '2027-01-04 12:17:20.234+00', '2027-01-04 12:17:21.234+00', NULL, 0, 'unreadable', 'main', 'webhook', 'missing or of another type: the item', '\x0002dc3c9d25608650384a2a8d7f8785cc98c07c04f128742f2056989953824fe43ae945f2a5c7564e53');
INSERT INTO postern.seals VALUES (1, '2027-01-04 12:17:20.088+00', '2027-01-04 12:17:20.088+00', '1970-01-01 00:00:00+00', 467941, '\x237ebaf1441fb557fdabb625c0c5dfa838c4f32e3277454aec38c8132255121b', '\x15d006c3cc68fd6b003a92a2bc0db90e0c6c13caeb7ea9627ec9c54913d2ffd599becc804810e62ec7579b84e4c05923b7bfac0b943089cad8296a0fcac5d905', '\x84113f5411628cc6d078990fe7688a9b');
INSERT INTO postern.seals VALUES (2, '2027-01-04 12:17:20.043+00', '2027-01-04 12:17:20.043+00', '1970-01-01 00:00:00+00', 467941, '\xe04830b1049ad01db45f2627e34c14ce7c4d78c016e25113d38b2d9a767642b9', '\x9c8a0f728d79c19ea1cfac772489509a338bc802a546e902c5f7e78020a90f6ea3cec45be24e646b53bfc8496c1aa029020b920c0a9bb570439e026743173c04', '\x1e9369c153a946798fc7a5b8939783cf');
INSERT INTO postern.seals VALUES (3, '2027-01-04 12:17:20.066+00', '2027-01-04 12:17:20.066+00', '2027-01-04 12:17:20.093+00', 467941, '\x71aed20ea3ec0c616a2b0b6ebd3504e5b1d95ffe57bb27f5c110c998dc62a8d7', '\x3e90653aada162576bb7f153d27d5e76f6440e549e94d5b2eebbc819a4b3d2f33106c717c9c5869e834b5f45bb32726c6924e2e4e35c462410a4f9468b66f30f', '\x5cb883acbba3d6638abf6cb7c0f98682');
INSERT INTO postern.seals VALUES (4, '2027-01-04 12:17:20.1+00', '2027-01-04 12:17:20.1+00', '2027-01-04 12:17:20.111+00', 467944, '\x47436818dbc62f1e7f8f630147b3018a5bbd2d5a23e3d0f2031030da445fdc4c', '\x7486ffaf434eca8310b513b93f6b02f138b89d6887019ca967e51751a97e146e4279033325efc9701781e72e977e522e92ccc84c010cd362f3fbd97b6d86d103', '\x6960108913a36d2b27cebff4a3afd374');
INSERT INTO postern.seals VALUES (5, '2027-01-04 12:17:20.245+00', '2027-01-04 12:17:20.26+00', '2027-01-04 12:17:20.111+00', 467955, '\xde4b4ccdfe40b1b4af41ef10bd55a8a299b677ffa62c6b0ff4756c1e777fdacc', '\x5c2f01177dffb5912b24dbe72f06db85d4ecba06c45ec1c13ad71c933b2abb0e65a2db0deb3bb1a14134bbb0e14f62843c1475029819d39b07a8b697e5d20d0a', '\x9335feea0942c04579a6d4c5e92253d7102445f6404b06f2342a403d4065cddc');
INSERT INTO postern.seals VALUES (6, '2027-01-04 12:17:20.239+00', '2027-01-04 12:17:20.259+00', '2027-01-04 12:17:20.111+00', 467955, '\x38343942059191cc2e85457926a460da3c0863e6052ba7580c74912aafca529a', '\xa9b1190ec0f5948270a22911cda14733135ee063c58f1e8225b26d02914eb8c6c2aeceabe0c4c9e849cee4eb8a6717c7676a85b4e7ce6da1001e52dee84d500f', '\x636c31be7153086329c07ae13ebad1a35abdbf122b90f993e1ab0ff765bd220a');
INSERT INTO postern.seals VALUES (7, '2027-01-04 12:17:20.234+00', '2027-01-04 12:17:20.253+00', '2027-01-04 12:17:20.111+00', 467955, '\xe2099aaa106ec377ffb54be2a07026609f7f372da63396b76b2853db8c73ab0c', '\x9650dddb68b72336e834c7712f0737860d8cb741390d156fe9c2477f00c75e53f2c6e7b4e8b180a59252d572d6be3d1232f45e7ce3ef589371bc8c473537200a', '\xa66ad30eaeb008545786abf9140cede821aa889982c4c44fe562b7ad6a17668a028fccaa8c9222c0066111856b08ea4d6e46d4ac9ded44cc22df165b467c8fe3');
INSERT INTO postern.seals VALUES (8, '2027-01-04 12:17:20.257+00', '2027-01-04 12:17:20.257+00', '2027-01-04 12:17:20.263+00', 467955, '\x73539be3877ac30188649e94afbfe8c2721e27d9492fa6ed7a84a5fd11b6e307', '\x6a216a1d9d6a3650862d9f35a3f5d025d5e5513110790e3f9a7a6dc313a67a9372713f4b68072505d061405cedb9702b16b42baf8f0db21cf64f1f296b2eb30b', '\x29ea904fbdd1d1b7d3dd23c3c14eb02e');
INSERT INTO postern.switches VALUES ('pause', 'reports', true, '2027-01-04 12:17:20.256+00', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0a1-f4c1-756c-9c19-a75561f85c64', 1, '2027-01-04 12:17:20.088+00', NULL, NULL, 1, 'claim', 'sending', 'receipts', 'own', NULL, 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0a1-f4c1-756c-9c19-a75561f85c64', 2, '2027-01-04 12:17:20.1+00', NULL, '250de7a6-b4ba-17c5-ef52-924fdb757ee8', 1, 'handoff', 'accepted', 'receipts', 'own', NULL, NULL, '\x00027b9d52f0475b8beab91a19d77c58ce57090ce18c51480a759121ff85d1c61be74f2a7e8e9e3d8d31edca92df728c35');
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0a1-f56f-7b6d-80f3-50674de00558', 3, '2027-01-04 12:17:20.245+00', '818499e0-fd1e-ed43-9f17-c3faae58f028', NULL, 0, 'enqueue', 'blocked', 'receipts', 'own', 'bounce-permanent', 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e0a1-f582-7db8-8797-4235e5a210be', 4, '2027-01-04 12:17:20.26+00', NULL, NULL, 0, 'enqueue', 'held', 'reports', 'own', 'paused', 'b75c26fc', NULL);
INSERT INTO postern.watermarks VALUES ('main', '2027-01-04 12:17:20.133+00', '2027-01-04 12:17:20.234+00');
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
