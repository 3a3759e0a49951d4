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
  IF NOT EXISTS (SELECT FROM postern.facts WHERE recipient IN (p_recipient, p_domain))
     AND (p_account IS NULL OR NOT (EXISTS (SELECT FROM postern.facts WHERE account = p_account)
                                    OR EXISTS (SELECT FROM postern.address_changes WHERE account = p_account))) THEN
    RETURN NULL;
  END IF;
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
    RETURN date_trunc('milliseconds'::text, statement_timestamp());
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
INSERT INTO postern.audit VALUES ('01a2d793-327b-7e9a-8d3a-acd188650549', '2027-01-02 18:04:37.883+00', 'library', 'pause', 'reports', '\x00029d83f90680ac3d394470cdaf221214cd2f09652195422e64f103c7e4ed0e0a049082d66a130f027421c5f3187a914c63');
INSERT INTO postern.audit VALUES ('01a2d793-32c7-7798-aeae-88239d0caad5', '2027-01-02 18:04:37.959+00', 'library', 'read-content', '01a2d793-3283-7b45-9258-be232b5eccaa', '\x0002e7af725fddd007b62025e84bee7b4a0501f7e657c50d3006de688f1102ae');
INSERT INTO postern.contents VALUES ('01a2d793-315f-7c0a-b395-c8bf7be676c1', '\x00025a9ff764944d13267842e38603e0bd883d471a51445f6051830e69684bf817b42e3b0b5c74e7c50575d605e97f8aa06654be5336dcad1cb1c0d789200736ab22d54fe37ba1c55586576d136baca71beef09cad83182095077f4292d0794f9d41f248981233c3f276dbc7071c1ac31cee1735ba1462cd9fc315b75176c11081d6fad3a5b0c92471a65a1efab8499b31905ed2a025fcd10838034e9d18f4193f1bc6b9f0ad358ae88bf5f5b841787866343f70f02d0c7884ad3ee8');
INSERT INTO postern.contents VALUES ('01a2d793-3250-71cb-829f-224998ac0350', '\x0002701f1d99e895cab62069a579c8f8ce1553ff5385d3d6c95906b1272170da57db8f90975f0c6d4806fa5003e45e783308d5ec0adcd7fba7753597de8d659fa85d9dbcaa0ae557d7363d584c85f55bb961c02cf803ee61b93f11ea0388637850bbee905b3867b8e62eceaacb2aa2321b2bf9efbc019b331cbf87d5ce724572f3188b238977e357583d18a384caf3bc35655955407febd0623d5d23e2df73f5953a805f090fabf67f7a902b392300aa9251275f60b41921acd21131');
INSERT INTO postern.contents VALUES ('01a2d793-3283-7b45-9258-be232b5eccaa', '\x00028d8d96f4a660e8c5bcc0259e7c4a28ab9f058f96319bf0169c1d15c787acd265d39a56e73924c09c8c8a35dec3b18c9a337e39d0048ca7299972f1f6c38dfd5a9a347c53f51b4cf3c5387c397a13c12a40d1e28d794f11a9f94f5e3c7df52d76937b8c44f359872789bc7cad412c8b502529cc01f215a65643db6deb47421bed2fc46e05de72b699f8830cf5b2a790f48142c913acf1953a9a7f8fffc8e9c52a11e0c3bc0bc0b22dd19871b0');
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'sending', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'accepted', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'receipts', 'own', 'blocked', 'bounce-permanent', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'state', 'reports', 'own', 'held', 'paused', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'receipts', '', '', '', 2);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'requested', 'reports', '', '', '', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 238);
INSERT INTO postern.counts VALUES ('hour', '2027-01-02 18:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'lag-ms', '', 'main', '', 'webhook', 238);
INSERT INTO postern.counts VALUES ('minute', '2027-01-02 18:04:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'lift', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', '', 'suppress', 'operator', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', '', 'main', 'complaint', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'event', 'receipts', 'main', 'bounce-permanent', 'webhook', 1);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'lag-ms', '', 'main', '', 'webhook', 238);
INSERT INTO postern.counts VALUES ('total', '1970-01-01 00:00:00+00', 'settled', 'receipts', 'main', '', '', 1);
INSERT INTO postern.events VALUES ('53c27cf0-ebce-de13-deb6-e2295aded0fc', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, NULL, '6b1a9e15-f96b-d732-e97c-186451d0b42e', '2027-01-02 18:04:37.714+00', '2027-01-02 18:04:37.833+00', '2027-01-02 18:04:37.714+00', NULL, 1, false, false, 'complaint', 'webhook', 'main', NULL, 'complaint', NULL, 'b75c26fc', '\x0002c56139c7193a4a66194c47d075cb08db69fd9437f0ac98f1a3f3bf466d2efbbd7c2d146ea1b5832643dc0e23e5e8f44a6d0f4da1403e262993');
INSERT INTO postern.events VALUES ('818499e0-fd1e-ed43-9f17-a02c403eb6d8', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2d793-315f-7c0a-b395-c8bf7be676c1', NULL, '6b1a9e15-f96b-d732-e97c-186451d0b42e', '2027-01-02 18:04:37.714+00', '2027-01-02 18:04:37.833+00', '2027-01-02 18:04:37.714+00', NULL, 1, false, false, 'bounce-permanent', 'webhook', 'main', NULL, 'bounce-permanent', NULL, 'b75c26fc', '\x000256f6389453af193e6e3878ea78fdc94b9ccafa0f007ab03724fccc382ffa8b335676f38bfbf4cf178f106f259309068111e90c1c3881c7761af01ee31bddc6fab8fd2bdf2891a35f2659cd7044e7f4381c539952e19c0ee0d7408339694ce7b965c93d');
INSERT INTO postern.events VALUES ('9dc76545-e0d8-e91c-178d-2240021fe6f6', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-02 18:04:37.854+00', '2027-01-02 18:04:37.854+00', NULL, 1, false, false, 'suppress', 'operator', NULL, NULL, 'manual', 'all', 'b75c26fc', '\x000261854025190b39e9c785e2437cdcd609cc4fd7ee2fb2e3513ff7006755136c17ef4dcadc57ab7acc78fd103dc88458f16b08dcf95792e7cff1caf0799ec50310e183651dafb77a955d096315e91aa4c84da70938d9db9eed300d5f81c3b7cf48b8a3');
INSERT INTO postern.events VALUES ('fc5d42f0-c16f-a181-238a-f5b86c2d69d1', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, NULL, NULL, NULL, '2027-01-02 18:04:37.868+00', '2027-01-02 18:04:37.868+00', NULL, 1, false, false, 'lift', 'operator', NULL, NULL, 'manual', NULL, 'b75c26fc', '\x000297335d53ba141aa69e2c6e6488ab9057b7ce1d383432f88c79293d14ed25d0e3e83a79fef07bf06b25313811b03bc6b65b252e435e135987a74480c1d33aff72b108e12172780764b979241383e30632a6bc8317ee9f592fb1b0cf71f1fdfa');
INSERT INTO postern.facts VALUES ('53c27cf0-ebce-de13-deb6-e2295aded0fc', '2acf8548-88da-9dc2-6b97-bcd7b5710570', NULL, '2027-01-02 18:04:37.714+00', NULL, false, false, 'complaint', NULL, NULL, NULL, 'main');
INSERT INTO postern.facts VALUES ('818499e0-fd1e-ed43-9f17-a02c403eb6d8', '4d15dfab-bae0-f596-0693-2228b0ea5751', '01a2d793-315f-7c0a-b395-c8bf7be676c1', '2027-01-02 18:04:37.714+00', NULL, false, false, 'bounce-permanent', 'u1', NULL, 'receipts', 'main');
INSERT INTO postern.facts VALUES ('9dc76545-e0d8-e91c-178d-2240021fe6f6', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-02 18:04:37.854+00', NULL, false, false, 'manual', NULL, 'all', NULL, NULL);
INSERT INTO postern.facts VALUES ('fc5d42f0-c16f-a181-238a-f5b86c2d69d1', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', NULL, '2027-01-02 18:04:37.868+00', NULL, true, false, 'manual', NULL, NULL, NULL, NULL);
INSERT INTO postern.jobs VALUES ('prune', '2027-01-02 18:14:37.571+00', 0, 0, NULL);
INSERT INTO postern.jobs VALUES ('tidy', '2027-01-02 19:04:37.665+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('reputation', '2027-01-02 18:05:07.701+00', 1, 0, NULL);
INSERT INTO postern.jobs VALUES ('notify-alerts', '2027-01-02 18:05:07.711+00', 1, 0, '[]');
INSERT INTO postern.journal OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-02 18:04:37.959+00', 1, 'audit', '{01a2d793-32c7-7798-aeae-88239d0caad5}', NULL);
INSERT INTO postern.keys VALUES (1, 'hash', 'e6579d34737b8352', '\x82e58aa6ea92ab5bf5271d761e006cfcae112e055b95c40cfa71b055cc7817b09fe804425181113f80998707d57b012ab891fbcb478aac5131a94913', NULL);
INSERT INTO postern.keys VALUES (2, 'encrypt', 'e6579d34737b8352', '\x350108bdba706b29abe6735761cfdeda2e5bcf44793e9bbc3abd388972248fe428c58e25dffcca0aa3441690ca1afacfbdc804bca961c4d824e8c2aa', NULL);
INSERT INTO postern.keys VALUES (3, 'sign', 'e6579d34737b8352', '\x0ce961ce9eee284dd258796ec85b2455d0fe9416b5b8e78aec7ccf2d6695de641db494fb59552d9393bca7630ff5721ff17d8907b97e9fe0f0f2b4c0', NULL);
INSERT INTO postern.ledger VALUES (1, '2027-01-02 18:04:37.671+00', 'transitions', '{01a2d793-315f-7c0a-b395-c8bf7be676c1}', '{1}');
INSERT INTO postern.ledger VALUES (2, '2027-01-02 18:04:37.671+00', 'policies', '{13bf477b-9a88-4754-9552-f16b3cbe2b20}', NULL);
INSERT INTO postern.ledger VALUES (3, '2027-01-02 18:04:37.671+00', 'messages', '{01a2d793-315f-7c0a-b395-c8bf7be676c1}', NULL);
INSERT INTO postern.ledger VALUES (4, '2027-01-02 18:04:37.694+00', 'transitions', '{01a2d793-315f-7c0a-b395-c8bf7be676c1}', '{2}');
INSERT INTO postern.ledger VALUES (5, '2027-01-02 18:04:37.907+00', 'transitions', '{01a2d793-3250-71cb-829f-224998ac0350,01a2d793-3283-7b45-9258-be232b5eccaa}', '{3,4}');
INSERT INTO postern.ledger VALUES (6, '2027-01-02 18:04:37.907+00', 'messages', '{01a2d793-3250-71cb-829f-224998ac0350,01a2d793-3283-7b45-9258-be232b5eccaa}', NULL);
INSERT INTO postern.ledger VALUES (7, '2027-01-02 18:04:37.907+00', 'events', '{818499e0-fd1e-ed43-9f17-a02c403eb6d8,53c27cf0-ebce-de13-deb6-e2295aded0fc,9dc76545-e0d8-e91c-178d-2240021fe6f6,fc5d42f0-c16f-a181-238a-f5b86c2d69d1}', NULL);
INSERT INTO postern.ledger VALUES (8, '2027-01-02 18:04:37.907+00', 'audit', '{01a2d793-327b-7e9a-8d3a-acd188650549}', NULL);
INSERT INTO postern.messages VALUES ('01a2d793-315f-7c0a-b395-c8bf7be676c1', '2027-01-02 18:04:37.601+00', 0, '23e825c0-e485-3ecd-ddf6-0c5067b8ffec', '01a2d793-315f-7c0a-b395-c8bf7be676c1', '51e40706-397d-f331-ffa8-9656ab8d0555', NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', 'u1', 'order:1', NULL, '\x00022f4f88870af5d7415f8976fd78c3bbbe6c5b2593a249d809da50d1ed108862e091061d42f6b938c5810f27a68d9858fdb6a06a16e75c9f7ddc');
INSERT INTO postern.messages VALUES ('01a2d793-3250-71cb-829f-224998ac0350', '2027-01-02 18:04:37.841+00', NULL, NULL, '01a2d793-3250-71cb-829f-224998ac0350', NULL, NULL, NULL, NULL, '4d15dfab-bae0-f596-0693-2228b0ea5751', 'receipts', 'b75c26fc', NULL, 'order:1', NULL, '\x00020fa079fb667bf8c61424ed3aa20190352dd0a47f71d0f2a220b0993961bb270f7bd7b008f17a33a241036f66c5ff93f5e459da064dc82ea5be');
INSERT INTO postern.messages VALUES ('01a2d793-3283-7b45-9258-be232b5eccaa', '2027-01-02 18:04:37.892+00', NULL, NULL, '01a2d793-3283-7b45-9258-be232b5eccaa', NULL, NULL, NULL, NULL, 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'reports', 'b75c26fc', NULL, 'order:1', NULL, '\x00027a8a27971a1dea8854283429fb18b6327cdb4e9a5fa3bec48d656532d51d7e83903042fe2a1de8a182a3c45e19d6ba83f06b06e9496d3ef5');
INSERT INTO postern.migrations VALUES (1, '2027-01-02 18:04:37.471839+00');
INSERT INTO postern.origin VALUES ('2027-01-02 18:04:37.471839+00');
INSERT INTO postern.outbox VALUES ('01a2d793-3283-7b45-9258-be232b5eccaa', 'bc01409e-f94c-4cb2-9bb5-e10e5cf35236', 'c72eea2b-46da-f423-d5ae-d530fb1ce48b', '2027-01-02 18:04:37.896+00', '2027-01-09 18:04:37.892+00', NULL, 0, 144, 1, 'held', 'reports', 'own', 'paused');
INSERT INTO postern.payloads VALUES ('2027-01-02 18:04:37.833+00', '6b1a9e15-f96b-d732-e97c-186451d0b42e', NULL, 'main', 'webhook', false, '\x00028d4d05b1ea335d9a63edd258d6a648ca3446a46a467230daade314b0055ced7ecc9dfff4ab864a963df5b75bc7c23d82b651a12f48f80ac4b543b2d0458e5b78d142cb4bdec8f9c9d34bf7173cac5b0c43ae4e42f055fb79c5ee4dfb36212945819589877666b8e0ee8e38409c5349f01320e60c69ad485a142229d41871c84d39c1779ab955409dac131f3f7a1b09af066f28237389c61473ffbd3dbbc848bff4826194baea3c76a73e21839df6492515a879435eb32be8e066842fd95a177bb4fb84e437f83ab2eb22d81f9ad04dbe094a4817cf05db9356d39f189b272c21664d3abc4bd07f80b38a7457bdf7bd147fc7544e89727b63cbea7968d8b22a904237df9deeed54f3f625c338379fa632a5bc817cd363ba62323cb2d65be66794eb0eb0d0f7599e0047d92a37feb8fde1a6bf4a6646c574f82f6469dd619b9feae09a6132ab533a');
INSERT INTO postern.policies VALUES ('b75c26fc', '13bf477b-9a88-4754-9552-f16b3cbe2b20', '{"version": "b75c26fc", "ambiguous": {"hold": 86400000}, "complaint": {"blocks": ["promotional"], "blocksItsStream": true}, "transient": {"hold": 86400000, "within": 604800000, "messages": 3}, "precedence": ["manual", "bounce-permanent", "complaint", "unsubscribe", "provider-suppressed"], "unsubscribe": {"defaultScope": "promotional"}}', '2027-01-02 18:04:37.571+00');
INSERT INTO postern.providers VALUES ('main', NULL, NULL, 0);
INSERT INTO postern.providers VALUES ('own', NULL, NULL, 0);
INSERT INTO postern.quarantine VALUES ('957e537f-541d-1596-87b3-3c32910d82a7', NULL, NULL, NULL, '2027-01-02 18:04:37.833+00', '2027-01-02 18:04:38.833+00', NULL, 0, 'unreadable', 'main', 'webhook', 'missing or of another type: the item', '\x0002f3ce6227835ba7e7b90a8cbf8061a5778584ffd6359971a4eeb0250e6761a4645c341ec96370e25a');
INSERT INTO postern.seals VALUES (1, '2027-01-02 18:04:37.651+00', '2027-01-02 18:04:37.651+00', '1970-01-01 00:00:00+00', 117618, '\x70a9c9f74663c5ab86604325155220eb3bfe6c097d6ba4176a7e47ecdeab6e3f', '\xc504fdddc41b578a7fb5e69d3f38d7950bf91ea1cbd7172702a07694cba5e086b7238f52b855efffe4158dca9021983810948c0f699047689b406933e1f9c00d', '\x1b121ae637fd242d2312074fe5c1e7dc');
INSERT INTO postern.seals VALUES (2, '2027-01-02 18:04:37.571+00', '2027-01-02 18:04:37.571+00', '1970-01-01 00:00:00+00', 117618, '\x12794665ea8fa1a9b7af372f43d671ddcacab5cccccc4c8fbb35e01ea23e765a', '\x4149e38c75f920dd15e027bb82b334a0d55171adf4cf0ac7cf74b410a840cc4681474d4d00872ef574f3bf84f6c2344422b0654ca479db9615059b2ccbbca406', '\x19b1ab0241d0353f0e294c97d58d785f');
INSERT INTO postern.seals VALUES (3, '2027-01-02 18:04:37.601+00', '2027-01-02 18:04:37.601+00', '2027-01-02 18:04:37.668+00', 117618, '\xa0202a2f3240674b5f628522225ba1bd3cc70c37549124376774d3e7eae54c0b', '\x37a82a496c85290010df9efa4b743f08205145ae9a4b0ebef4033a3cb2aa1e5f84049b3cbb0b3253c1a590c0bd77b0e3afababe5d2444f6df16c5e10a4539203', '\xa135beba504307a6aee5ef9cc81649cb');
INSERT INTO postern.seals VALUES (4, '2027-01-02 18:04:37.67+00', '2027-01-02 18:04:37.67+00', '2027-01-02 18:04:37.691+00', 117620, '\xc3bdd1a407c63ac16a6d2e325bfc796ab14c1fc99ecc747a254f0add61d2713c', '\x62eb4ebd6aaeb2c7d0cd588dd068aa4cb71844291a2fc1c7db164be7fba4f26db37a516b639fc6279ac09fd42d3be3a1747eb8a9093df92da5356e5ec6436208', '\x54ed684fe16f3a6ed7da74c65a898ebf');
INSERT INTO postern.seals VALUES (5, '2027-01-02 18:04:37.848+00', '2027-01-02 18:04:37.896+00', '2027-01-02 18:04:37.691+00', 117631, '\x10cf5f15dc917872af9c4a030de5ff6e6030dadc30c09a52d05866ea7b0ac4fa', '\xc7ca08b30e267a678762bc5230dc379110df7155817f2f79ba875b04bbf446e00a8bdbbf9fe60516ff8877a68e91abba02077ff0c9f7613e7ac6ea6976e96206', '\xc622f167f0609ba1c6179ab7e35a45c7271d5dd37e4ce218722f75f64f92ce33');
INSERT INTO postern.seals VALUES (6, '2027-01-02 18:04:37.841+00', '2027-01-02 18:04:37.892+00', '2027-01-02 18:04:37.691+00', 117631, '\x74bc012e0fe579ea6e9931037eccf3399db252f0602c534e2c5165838b1d739e', '\x5ba8cb042aa19ed11f5e1be244b3d461f4a30842b9b52c8db66bddbddbd7aa4e74bc1c58e54d9fbb33d3d4a2b855f3c4505137483130347b96f4cc28fabc210a', '\x6bd82602b5220c4f3735b766845c3be285b7902eb56a8338c34df57e37e193c9');
INSERT INTO postern.seals VALUES (7, '2027-01-02 18:04:37.833+00', '2027-01-02 18:04:37.868+00', '2027-01-02 18:04:37.691+00', 117631, '\x56e92556d8857d6b45b96b72066917426595326b04c686c35d5c9affe62141b9', '\x834a323c9292ba36afb3dc43453cc2c0cf4efdcec3224208192c8d86276c1231422f6be58b5276b86741900b14c41aafb812e927214cb2fba2be635b3e1d630a', '\x688b74a9f2c65c52d63dce72167b5624277e79b38b878628764b53e60c955cf9fd50d3c714109f98958b4aee07771db637d489d4fab3c80fd1534aee364baa1e');
INSERT INTO postern.seals VALUES (8, '2027-01-02 18:04:37.883+00', '2027-01-02 18:04:37.883+00', '2027-01-02 18:04:37.906+00', 117631, '\x3f2be68db1c862f4d38bc7f4d2ad0d7416e33879e205eb269c622dfd7645dc57', '\x4a1c9d302a705bfdd998cebf330466e6ed1da111f914ed55e3569437e274f88571b97d22e44f42f6f4edf12af82faca08e91c4f336e9f02e9043f541d1aacf05', '\xf5309cb6d40169cb62054b6811bcf130');
INSERT INTO postern.switches VALUES ('pause', 'reports', true, '2027-01-02 18:04:37.882+00', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2d793-315f-7c0a-b395-c8bf7be676c1', 1, '2027-01-02 18:04:37.651+00', NULL, NULL, 1, 'claim', 'sending', 'receipts', 'own', NULL, 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2d793-315f-7c0a-b395-c8bf7be676c1', 2, '2027-01-02 18:04:37.67+00', NULL, '250de7a6-b4ba-17c5-ef52-924fdb757ee8', 1, 'handoff', 'accepted', 'receipts', 'own', NULL, NULL, '\x00023bae560502ac964f1afa235396ac8f2b91acca18e52d6362a30b8739636f7f020802ab71241411e6c7b2cd2462044a');
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2d793-3250-71cb-829f-224998ac0350', 3, '2027-01-02 18:04:37.848+00', '818499e0-fd1e-ed43-9f17-a02c403eb6d8', NULL, 0, 'enqueue', 'blocked', 'receipts', 'own', 'bounce-permanent', 'b75c26fc', NULL);
INSERT INTO postern.transitions OVERRIDING SYSTEM VALUE VALUES ('01a2d793-3283-7b45-9258-be232b5eccaa', 4, '2027-01-02 18:04:37.896+00', NULL, NULL, 0, 'enqueue', 'held', 'reports', 'own', 'paused', 'b75c26fc', NULL);
INSERT INTO postern.watermarks VALUES ('main', '2027-01-02 18:04:37.714+00', '2027-01-02 18:04:37.833+00');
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
CREATE INDEX quarantine_due ON postern.quarantine USING btree (retry_at) WHERE (resolved_at IS NULL);
CREATE INDEX quarantine_message ON postern.quarantine USING btree (message_id) WHERE (resolved_at IS NULL);
CREATE INDEX quarantine_provider_ref ON postern.quarantine USING btree (provider_ref) WHERE (resolved_at IS NULL);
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
