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
      INSERT INTO postern.outbox (id, recipient, domain, due_at, expires_at, content_bytes, priority, state, stream, provider)
      VALUES (m.id, m.recipient, m.domain, r.due_at,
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
INSERT INTO postern.audit VALUES ('01a2e089-c558-7e56-8004-ebc2bbf37e7d', '2027-01-04 11:50:55.064+00', 'library', 'pause', 'reports', '\x00028440fd4c95bd37935ce696b31f8c2e51419ce02a54e096936938de249241b3285a21743378d8a6b43aad83dae535cab7');
INSERT INTO postern.audit VALUES ('01a2e089-c58b-75b3-b253-e95f0f6f4546', '2027-01-04 11:50:55.115+00', 'library', 'read-content', '01a2e089-c559-7a85-af26-b8ff7ed9e6d5', '\x0002fa2f005199c11b6d4594e537d6488fc41ce00ec86183cb1a8d8677d621b3');
INSERT INTO postern.contents VALUES ('01a2e089-c4ad-72bb-adcf-cdfea087550c', '\x00029784afea4e3490e8676cc809b3bdda8a0639cca2ece5aa4bb85a943ac09ea9758524476647911ef91e7316b6d1d7160956544aa1201dca94b48a85d4b975908ec12905fce21c81ce0cc8eb9af33a7a484bf9425eddedff175ab46da40f008978a803047b93464ccfe0eb7753b7594172d7d15ef43943d365a753884fe76fd69ce15337d991356a9604bdf896a8fde3c941fc9f73353051ed7a0b702ea074ae18ddc842a8d3f6c605f7e8d3a0aeaf54443853765239ab63fa89ef');
INSERT INTO postern.contents VALUES ('01a2e089-c549-770d-83b8-798f006d2ffb', '\x000298e258ad3ed7e88531e8f09a65e230767ce23cc2d53299b298117fe407c1b7effcab777c34076f2809efbe1f9e08420c75a35455ab8ff02abf63690c5dc7df96823821e4fab1316dc604c24fa031993126fbe5d7074c7cc3a3cf3835f15db639d1b88a00508665b29b812121cab7d8b7f52962bdbb1872b676d31689d070cfd7eb5426120843a4a3b66620cfedf160ebfc282725b8f531bf2cfbf2d86b71ae914dc344a245d3e59969ee11fc8d4497e9989f1ea16d181888a324');
INSERT INTO postern.contents VALUES ('01a2e089-c559-7a85-af26-b8ff7ed9e6d5', '\x00022650bb564f01ecfa873af5a42f64e6a1541dd9ecfee5a2254cb2669b48ed481c4d43740ec9fb82f6b452bf195fc7076347c4aaddcb4d728f696f13cdf5ee958e9c3f573abeb1261a1d4c06fd0b79f373077cd09c2d96bc9dd39298328083b5e196110d9aeab15aa044b61df8ec71aecfc057734c4be537345a2769e2b49b86a7911c9b5410b38c4796013f810053dbc3c38ea7175ae0a24278598a94505557e2cd1dbc5b15804a4199da835d');
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 184);
INSERT INTO postern.counts VALUES ('hour', '2027-01-04 11:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'lag-ms', '', 'main', '', 'webhook', 184);
INSERT INTO postern.counts VALUES ('minute', '2027-01-04 11:50:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 184);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.events VALUES ('53c27cf0-ebce-de13-deb6-3ccc902bd454', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, NULL, '2e00eef2-fd88-9e70-9372-8d2aea159f34', '2027-01-04 11:50:54.952+00', '2027-01-04 11:50:55.044+00', '2027-01-04 11:50:54.952+00', NULL, 1, false, false, 'complaint', 'webhook', 'main', NULL, 'complaint', NULL, 'b75c26fc', '\x00027c43a9ed74965aff1fa626de7422dfa5c94d3c04cc30ee0b6300247f902fbec2c030588d7575db58805004d34da850a500c47dcb67ed65b3e4');
INSERT INTO postern.events VALUES ('818499e0-fd1e-ed43-9f17-58d558d41501', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e089-c4ad-72bb-adcf-cdfea087550c', NULL, '2e00eef2-fd88-9e70-9372-8d2aea159f34', '2027-01-04 11:50:54.952+00', '2027-01-04 11:50:55.044+00', '2027-01-04 11:50:54.952+00', NULL, 1, false, false, 'bounce-permanent', 'webhook', 'main', NULL, 'bounce-permanent', NULL, 'b75c26fc', '\x0002d958e611881216a2897e630829876c7213fd20858a6642120ccffd0c2b34c5359d9322be09893c19393675c5f0875a58d1ed8f45a606805ec08a7d0bd82548201d95f96b88ab2147a83dce4147539c886fdc19285a93dd2ed488bf102d346afe221a93');
INSERT INTO postern.events VALUES ('e0e83aa8-16cf-5b54-75e9-cfa8f49bc299', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 11:50:55.058+00', '2027-01-04 11:50:55.058+00', NULL, 1, false, false, 'suppress', 'operator', NULL, NULL, 'manual', 'all', 'b75c26fc', '\x0002bc3ef38269400b09c06aa2a897b672d6f95c1b24f3d88bf7a13fc53a8d7b2242299486e75e450de7cf0982af31fb3d1adf6c7c6717507e5ab11ec6e395378c755da5e4772d5cde752f6969c2c442ce738c9a06f85239cdd80678f9b9e37386f01876');
INSERT INTO postern.events VALUES ('8f236951-f770-9cce-5eda-84e2b91d1df6', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-04 11:50:55.061+00', '2027-01-04 11:50:55.061+00', NULL, 1, false, false, 'lift', 'operator', NULL, NULL, 'manual', NULL, 'b75c26fc', '\x00023e31e20528da539e9cdfe99caafda3a3c51922f21f9adeeac29e4be4abb596525bc80c82b3a34fbba17afedf81750917cefbdf221d576ed79c91f50217351310c65491a79653ae29da663f3d23f4135c3cd8093fa798fb0af011a77d2cefdf');
INSERT INTO postern.facts VALUES ('53c27cf0-ebce-de13-deb6-3ccc902bd454', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, '2027-01-04 11:50:54.952+00', NULL, false, false, 'complaint', NULL, NULL, NULL, 'main');
INSERT INTO postern.facts VALUES ('818499e0-fd1e-ed43-9f17-58d558d41501', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2e089-c4ad-72bb-adcf-cdfea087550c', '2027-01-04 11:50:54.952+00', NULL, false, false, 'bounce-permanent', 'u1', NULL, 'receipts', 'main');
INSERT INTO postern.facts VALUES ('e0e83aa8-16cf-5b54-75e9-cfa8f49bc299', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 11:50:55.058+00', NULL, false, false, 'manual', NULL, 'all', NULL, NULL);
INSERT INTO postern.facts VALUES ('8f236951-f770-9cce-5eda-84e2b91d1df6', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-04 11:50:55.061+00', NULL, true, false, 'manual', NULL, NULL, NULL, NULL);
INSERT INTO postern.jobs VALUES ('prune', '2027-01-04 12:00:54.871+00', 0, 0, NULL);
INSERT INTO postern.jobs VALUES ('tidy', '2027-01-04 12:50:54.923+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('notify-alerts', '2027-01-04 11:51:24.944+00', 1, 0, '[]');
INSERT INTO postern.jobs VALUES ('reputation', '2027-01-04 11:51:24.947+00', 1, 0, NULL);
INSERT INTO postern.journal OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-04 11:50:55.115+00', 1, 'audit', '{01a2e089-c58b-75b3-b253-e95f0f6f4546}', NULL);
INSERT INTO postern.keys VALUES (1, 'hash', 'e6579d34737b8352', '\x60aeb2450a304e34060e5432565c9a68fa039edfd3894653a8d7364f1f41e009b8dc5677c0cff1f3a6353579932bf858163d89a1d3beeeec171f1bc0', NULL);
INSERT INTO postern.keys VALUES (2, 'encrypt', 'e6579d34737b8352', '\x3bc9870ffa7be483a85fb233f62f6f00713af56a939805e9676fe4153dc7d6117bd98032c578afd31df3134281717ca946442155b874f823c62023e7', NULL);
INSERT INTO postern.keys VALUES (3, 'sign', 'e6579d34737b8352', '\x35079c84db2d1f10ef7fe811f1069318b99efd6e99fb0ee7dbc83fb132fbdd69d3ae7d39cb8386696a894c5c75d450afe57d59183cfedce07a97c258', NULL);
INSERT INTO postern.ledger VALUES (1, '2027-01-04 11:50:54.925+00', 'transitions', '{01a2e089-c4ad-72bb-adcf-cdfea087550c,01a2e089-c4ad-72bb-adcf-cdfea087550c}', '{1,2}');
INSERT INTO postern.ledger VALUES (2, '2027-01-04 11:50:54.925+00', 'policies', '{38b338cf-752f-4b31-aa6c-866ea6e88145}', NULL);
INSERT INTO postern.ledger VALUES (3, '2027-01-04 11:50:54.925+00', 'messages', '{01a2e089-c4ad-72bb-adcf-cdfea087550c}', NULL);
INSERT INTO postern.ledger VALUES (4, '2027-01-04 11:50:55.071+00', 'transitions', '{01a2e089-c549-770d-83b8-798f006d2ffb,01a2e089-c559-7a85-af26-b8ff7ed9e6d5}', '{3,4}');
INSERT INTO postern.ledger VALUES (5, '2027-01-04 11:50:55.071+00', 'messages', '{01a2e089-c549-770d-83b8-798f006d2ffb,01a2e089-c559-7a85-af26-b8ff7ed9e6d5}', NULL);
INSERT INTO postern.ledger VALUES (6, '2027-01-04 11:50:55.071+00', 'events', '{818499e0-fd1e-ed43-9f17-58d558d41501,53c27cf0-ebce-de13-deb6-3ccc902bd454,e0e83aa8-16cf-5b54-75e9-cfa8f49bc299,8f236951-f770-9cce-5eda-84e2b91d1df6}', NULL);
INSERT INTO postern.ledger VALUES (7, '2027-01-04 11:50:55.071+00', 'audit', '{01a2e089-c558-7e56-8004-ebc2bbf37e7d}', NULL);
INSERT INTO postern.messages VALUES ('01a2e089-c4ad-72bb-adcf-cdfea087550c', '2027-01-04 11:50:54.894+00', 0, '23e825c0-e485-3ecd-ddf6-0c5067b8ffec', '01a2e089-c4ad-72bb-adcf-cdfea087550c', '51e40706-397d-f331-ffa8-9656ab8d0555', NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', 'u1', 'order:1', NULL, '\x0002a6db0aa33c53543eac80723b7b7c3cfbc89778bc87586332ce58f0b3187b2e819e3daac427d418d54790aa973f2b914190fabf35c19604e33c');
INSERT INTO postern.messages VALUES ('01a2e089-c549-770d-83b8-798f006d2ffb', '2027-01-04 11:50:55.049+00', NULL, NULL, '01a2e089-c549-770d-83b8-798f006d2ffb', NULL, NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', NULL, 'order:1', NULL, '\x000278ff6db70aed7f0f29039d3be0758706e02bd829b16eeb88befe35db718654c7c9f9ea5ac1f957bfab4f006db4ea3af0d94f9f22e44c175f4e');
INSERT INTO postern.messages VALUES ('01a2e089-c559-7a85-af26-b8ff7ed9e6d5', '2027-01-04 11:50:55.066+00', NULL, NULL, '01a2e089-c559-7a85-af26-b8ff7ed9e6d5', NULL, NULL, NULL, NULL, 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'reports', 'b75c26fc', NULL, 'order:1', NULL, '\x0002086010246ac9e57c6d0eaf1800da39f7733c461bc3623ebad0ca078938516867c64fbcf930be81ba59400f8ac821f37f472db161a3901e09');
INSERT INTO postern.migrations VALUES (1, '2027-01-04 11:50:54.736461+00');
INSERT INTO postern.origin VALUES ('2027-01-04 11:50:54.736461+00');
INSERT INTO postern.outbox VALUES ('01a2e089-c559-7a85-af26-b8ff7ed9e6d5', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'c72eea2b-46da-f423-d5ae-d530fb1ce48b', '2027-01-04 11:50:55.067+00', '2027-01-11 11:50:55.066+00', NULL, 0, 144, 1, 'held', 'reports', 'own', 'paused');
INSERT INTO postern.payloads VALUES ('2027-01-04 11:50:55.044+00', '2e00eef2-fd88-9e70-9372-8d2aea159f34', NULL, 'main', 'webhook', false, '\x000237f8bf163c8603ba951f1480eafcd86261592f2edae1bc456f9577d47b935ce6ca39ef7587ea2808a2b37535c18ad46b651a6039d81872d5cc9db4842fc9ea8030251132f1879db6e1ec54f2379c1fdfbfe206731fee6db35f3505d3c6a445a7f44364f25c771272eb00346e0ef2bd5a05fa28536758bdcad402c873ba570ff193c2e4d8737828f18c7540b271061d0621842465a9c4866c348c14706ae42e53c4aed35e35e7bfa29626d5a05df50001b65ffc45113ed8094e0ba70e59411d1b4c3ef21d556153224b809da5dea59889996cd7389088c838381b8a75c7cbcef47cf40c25381153b323643155f66c4190cbca5764382f638cdcffaa478ac032eb5487968e982c25ed80ba7526d6de84246fe2d85bb348c2f7877aa3e6b30e527892fe4c383e87608cffdb1d43427eeb661742af9053ea64c3379153009dcd518aa99a698c2b97f1');
INSERT INTO postern.policies VALUES ('b75c26fc', '38b338cf-752f-4b31-aa6c-866ea6e88145', '{"version": "b75c26fc", "ambiguous": {"hold": 86400000}, "complaint": {"blocks": ["promotional"], "blocksItsStream": true}, "transient": {"hold": 86400000, "within": 604800000, "messages": 3}, "precedence": ["manual", "bounce-permanent", "complaint", "unsubscribe", "provider-suppressed"], "unsubscribe": {"defaultScope": "promotional"}}', '2027-01-04 11:50:54.871+00');
INSERT INTO postern.providers VALUES ('main', NULL, NULL, 0);
INSERT INTO postern.providers VALUES ('own', NULL, NULL, 0);
INSERT INTO postern.quarantine VALUES ('957e537f-541d-1596-87b3-3c32910d82a7', NULL, NULL, NULL, '2027-01-04 11:50:55.044+00', '2027-01-04 11:50:56.044+00', NULL, 0, 'unreadable', 'main', 'webhook', 'missing or of another type: the item', '\x00027774d1b8bc925851b20fe4ac76c507808f89a909db00f6aaf7a8b0c238875a7760ff979181a0d0e0');
INSERT INTO postern.seals VALUES (1, '2027-01-04 11:50:54.912+00', '2027-01-04 11:50:54.919+00', '1970-01-01 00:00:00+00', 169276, '\x5f01174e3850e25084b8997d2e3f6c43d1f64518f6dcd77b3267d97a25dba537', '\xa29d4101d3aef14a0199305ea465b051fdb1039d2bf3cd829fca7012908f87ca3ca05269ef459dbefdf66d8b6d41f63a6d0c2c0b690a6bbaebed22cdc6b27900', '\xf2f116dd8110816113c893e2c8ddd27150ccb9d4e2eeec721926266f881d909d');
INSERT INTO postern.seals VALUES (2, '2027-01-04 11:50:54.871+00', '2027-01-04 11:50:54.871+00', '1970-01-01 00:00:00+00', 169276, '\xcbf76affac5de93392e3cb7e29d8d9cfa8b96ecdb58b2edf5bf8cbca15cb0941', '\xad6da15b98cfeefb2962e2a47a1d39e0890000a1274baaf1d3c547629fcb41eaa2454bfb98e9f38d46bc0d3351d4131aa4da43380466c4601aa19eb6c8f02b00', '\x79212ba20e951b20fe6563f528e3cd04');
INSERT INTO postern.seals VALUES (3, '2027-01-04 11:50:54.894+00', '2027-01-04 11:50:54.894+00', '2027-01-04 11:50:54.922+00', 169276, '\x07851ec2ab7ecf054688ebc658b007d4efd7df12474e7cb43699122d2073582e', '\xa9ca1927a355827e489209c44ce2e5ea10d6af1ac0545f028b555e982fe2edccc37be7912c4d4d5d13fc83260add465bc10fbe6f6c4185162dc6ffda8ea0160c', '\x9af761389c470d747408204ca21292d0');
INSERT INTO postern.seals VALUES (4, '2027-01-04 11:50:55.054+00', '2027-01-04 11:50:55.067+00', '2027-01-04 11:50:54.922+00', 169288, '\xb0a08c954111c7ea2e56d456acef3920ecd1c4ad87aeae24b53680ff91ca014a', '\x2c685f783bdacf3dfab4ea117488a327ac71ceb677775f6b92f1699d8e602b39c225404aca1f3bb48a2e6c5d814be5422a2b954a1d2857186137debb9da5c303', '\xf40cb588abc48cfa8e7c2b8359baab15c633b654a9780daaa3f22cbcdc995f3b');
INSERT INTO postern.seals VALUES (5, '2027-01-04 11:50:55.049+00', '2027-01-04 11:50:55.066+00', '2027-01-04 11:50:54.922+00', 169288, '\x0970ba69401cae919f6b226f2e311f0950bb82c67fb827acb7a7bd891917d0bd', '\x5f27d1083d19693f6718a72c45e3ef7d39f5786fb33f526adb6cb26fbfeb8eaa874bc8911d4bd63a413528d194cb21aca1b25fcf01f8dc86a77134abd3ecf009', '\x01018dfd26d1f75f05c418acb0af6d56902c93886bac14c9afe080cd87c65b8f');
INSERT INTO postern.seals VALUES (6, '2027-01-04 11:50:55.044+00', '2027-01-04 11:50:55.061+00', '2027-01-04 11:50:54.922+00', 169288, '\x6b647cdb71121c69cb07c0169ff1a4f40237561f6d817db4f02e9d25d2ebcca7', '\xaedd667c9324d6dc6171bf653dd3fde9a4e28be0e8b779f5d5c2ee521148a7825edacc455c6529bcefa995815cdcd5752cdb425715efffb4e5028540ebdfe502', '\x7711549ed9c83b191140ba758e35fa15a22c5a297211fadef9a0a48e0ba9cf160177d683ceb57bb7430b3ce3bf9acd41813efaad15eb55656d513fc10fd4e7eb');
INSERT INTO postern.seals VALUES (7, '2027-01-04 11:50:55.064+00', '2027-01-04 11:50:55.064+00', '2027-01-04 11:50:55.07+00', 169288, '\x3c15bf30c068e92690455e628f9f606b7035f7ac1f28d0188645008fc9100e43', '\xa881534f424a94789b83d7b50a829907169c09b1d20cfd560146fd25b9acd25e307f8c9a75032998324515f2757dd994d164539cbcf2382ab977b0327f2ede08', '\x9fa7445cd055820718c4a71f4bb90837');
INSERT INTO postern.switches VALUES ('pause', 'reports', true, '2027-01-04 11:50:55.064+00', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e089-c4ad-72bb-adcf-cdfea087550c', 1, '2027-01-04 11:50:54.912+00', NULL, NULL, 1, 'claim', 'sending', 'receipts', 'own', NULL, 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e089-c4ad-72bb-adcf-cdfea087550c', 2, '2027-01-04 11:50:54.919+00', NULL, '250de7a6-b4ba-17c5-ef52-924fdb757ee8', 1, 'handoff', 'accepted', 'receipts', 'own', NULL, NULL, '\x0002dc31145f0b21c6b514822787c94d7c3bffa688546596d26c019505529e24a53ed80a6740cd1089bdf0eac904225bad');
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e089-c549-770d-83b8-798f006d2ffb', 3, '2027-01-04 11:50:55.054+00', '818499e0-fd1e-ed43-9f17-58d558d41501', NULL, 0, 'enqueue', 'blocked', 'receipts', 'own', 'bounce-permanent', 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2e089-c559-7a85-af26-b8ff7ed9e6d5', 4, '2027-01-04 11:50:55.067+00', NULL, NULL, 0, 'enqueue', 'held', 'reports', 'own', 'paused', 'b75c26fc', NULL);
INSERT INTO postern.watermarks VALUES ('main', '2027-01-04 11:50:54.952+00', '2027-01-04 11:50:55.044+00');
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
