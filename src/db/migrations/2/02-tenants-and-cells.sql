-- Every row of a tenant's data names the tenant and its cell. What exists belongs to the installation's own tenant,
-- which has number 0 and has cell 0 to itself.

-- A removed tenant keeps its row, so that its number is never used again. Its id is emptied when its evidence has gone.
CREATE TABLE postern.tenants (
  number integer PRIMARY KEY,
  -- Higher with every change to any tenant, so that a process reads only what is new to it.
  version bigint NOT NULL UNIQUE,
  created_at timestamptz NOT NULL DEFAULT postern.now(),
  removed_at timestamptz,
  has_providers boolean NOT NULL,
  id text NOT NULL,
  -- Encrypted.
  settings bytea
);
CREATE UNIQUE INDEX tenants_id ON postern.tenants (id) WHERE removed_at IS NULL;

-- What a tenant with a rate or a daily quota has used of them.
CREATE TABLE postern.tenant_usage (
  cell smallint NOT NULL,
  tenant integer NOT NULL,
  next_slot_ms float8 NOT NULL DEFAULT 0,
  -- Counted from 1970 in UTC. Security mail is counted apart, so that other mail cannot use up its quota.
  day integer NOT NULL DEFAULT 0,
  sent integer NOT NULL DEFAULT 0,
  security_sent integer NOT NULL DEFAULT 0,
  PRIMARY KEY (cell, tenant)
) WITH (fillfactor = 50);

DO $$
DECLARE name text;
BEGIN
  FOREACH name IN ARRAY ARRAY['messages', 'transitions', 'events', 'audit', 'address_changes', 'milestones', 'observations',
                              'corrections', 'policies', 'outbox', 'contents', 'payloads', 'facts', 'quarantine', 'allowances',
                              'counts', 'legal_holds', 'comparison', 'differences', 'difference_notes'] LOOP
    EXECUTE format('ALTER TABLE postern.%I ADD tenant integer NOT NULL DEFAULT 0, ADD cell smallint NOT NULL DEFAULT 0', name);
  END LOOP;
  FOREACH name IN ARRAY ARRAY['journal', 'ledger', 'seals', 'prunings', 'watermarks'] LOOP
    EXECUTE format('ALTER TABLE postern.%I ADD cell smallint NOT NULL DEFAULT 0', name);
  END LOOP;
  -- The gate reads these for every cell, so they belong to none.
  FOREACH name IN ARRAY ARRAY['switches', 'feeds'] LOOP
    EXECUTE format('ALTER TABLE postern.%I ADD tenant integer NOT NULL DEFAULT 0', name);
  END LOOP;
END $$;

ALTER TABLE postern.allowances DROP CONSTRAINT allowances_pkey, ADD PRIMARY KEY (recipient, stream, tenant, cell);
ALTER TABLE postern.counts DROP CONSTRAINT counts_pkey,
  ADD PRIMARY KEY (cell, tenant, grain, bucket, metric, stream, provider, kind, reason);
ALTER TABLE postern.legal_holds DROP CONSTRAINT legal_holds_account_key, DROP CONSTRAINT legal_holds_ref_key,
  ADD UNIQUE (account, tenant, cell), ADD UNIQUE (ref, tenant, cell);
ALTER TABLE postern.comparison DROP CONSTRAINT comparison_pkey, ADD PRIMARY KEY (cell, tenant, compared_at);
ALTER TABLE postern.differences DROP CONSTRAINT differences_pkey, ADD PRIMARY KEY (recipient, tenant, cell);
ALTER TABLE postern.difference_notes DROP CONSTRAINT difference_notes_pkey, ADD PRIMARY KEY (recipient, tenant, cell);
ALTER TABLE postern.watermarks DROP CONSTRAINT watermarks_pkey, ADD PRIMARY KEY (cell, provider);
ALTER TABLE postern.switches DROP CONSTRAINT switches_pkey, ADD PRIMARY KEY (tenant, name, stream);
CREATE INDEX feeds_tenant ON postern.feeds (tenant);

-- Each cell has its own journal, ledger and chain of seals. tenants runs parallel to ids, and is null in cell 0.
ALTER TABLE postern.journal DROP CONSTRAINT journal_pkey, ADD PRIMARY KEY (cell, id), ADD tenants integer[];
ALTER TABLE postern.ledger DROP CONSTRAINT ledger_pkey, ADD PRIMARY KEY (cell, seq), ADD tenants integer[];
ALTER TABLE postern.seals DROP CONSTRAINT seals_pkey, ADD PRIMARY KEY (cell, seq);
ALTER TABLE postern.prunings DROP CONSTRAINT prunings_pkey, ADD PRIMARY KEY (cell, seq);

-- These find one tenant's rows among many, and cost an installation without tenants nothing. With abs, they serve only
-- statements that repeat the condition, and never take the place of an index by key.
CREATE INDEX messages_tenant ON postern.messages (tenant, id) WHERE abs(tenant) <> 0;
CREATE INDEX audit_tenant ON postern.audit (tenant, at) WHERE abs(tenant) <> 0;
CREATE INDEX facts_tenant ON postern.facts
  (tenant, (CASE WHEN listed THEN 'provider-suppressed' ELSE reason END), effective_at, event_id) WHERE abs(tenant) <> 0;

-- True on a block or a lift that the installation's operator made for all tenants, and otherwise null.
ALTER TABLE postern.events ADD all_tenants boolean;

-- A copy of each fact that holds for every tenant, with nothing about whose mail met it. origin is the tenant whose
-- event it is, or -1 once that has been pruned with its removed tenant. provider is null for an operator's.
CREATE TABLE postern.shared_facts (
  event_id uuid PRIMARY KEY,
  recipient uuid NOT NULL,
  effective_at timestamptz NOT NULL,
  expires_at timestamptz,
  origin integer NOT NULL,
  lift boolean NOT NULL,
  listed boolean NOT NULL,
  reason text NOT NULL,
  scope text,
  provider text
);
INSERT INTO postern.shared_facts
SELECT event_id, recipient, effective_at, expires_at, 0, lift, listed, reason, scope, provider FROM postern.facts
 WHERE provider IS NOT NULL AND recipient IS NOT NULL
   AND reason = CASE WHEN lift THEN 'provider-suppressed' ELSE 'bounce-permanent' END;
CREATE INDEX shared_facts_without_origin ON postern.shared_facts (event_id) WHERE origin = -1;
CREATE INDEX shared_facts_recipient ON postern.shared_facts (recipient, (provider IS NULL), lift, listed, effective_at DESC);
