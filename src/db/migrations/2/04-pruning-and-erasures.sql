-- The events about suppressions whose address and reply can still be read, by age. An erased value begins with two zero bytes.
CREATE INDEX events_readable ON postern.events (ingested_at, id)
  WHERE reason IS NOT NULL AND substring(detail FOR 2) <> decode('0000', 'hex');

-- A content has the id of its first message. This finds the others that share it, and costs mail to one person nothing.
CREATE INDEX messages_shared_content ON postern.messages (content_id) WHERE content_id <> id;

CREATE INDEX address_changes_recipient ON postern.address_changes (recipient);
CREATE INDEX quarantine_submissions ON postern.quarantine (id) WHERE lane = 'submit' AND item IS NOT NULL;

-- An erasure pages through one tenant's events.
CREATE INDEX events_tenant ON postern.events (tenant, id) WHERE abs(tenant) <> 0;

-- Each request to erase an address or a whole tenant, and how far its search has come.
CREATE TABLE postern.erasures (
  id uuid PRIMARY KEY,
  tenant integer NOT NULL DEFAULT 0,
  cell smallint NOT NULL DEFAULT 0,
  -- All zeros for a whole tenant.
  recipient uuid NOT NULL,
  started_at timestamptz NOT NULL DEFAULT postern.now(),
  finished_at timestamptz,
  actor text NOT NULL,
  -- The place that is being searched, and the key of the last row that was read there.
  place text,
  last_key jsonb,
  searched bigint NOT NULL DEFAULT 0,
  counts jsonb NOT NULL DEFAULT '{}',
  -- The contents that other recipients still wait for, or that a legal hold keeps. Workers delete each when that ends.
  kept uuid[] NOT NULL DEFAULT '{}',
  -- For a whole tenant: when it is searched again for late reports, and up to when its payloads need no further search.
  repeat_at timestamptz,
  searched_until timestamptz NOT NULL DEFAULT 'epoch',
  -- Encrypted, and null once the search has ended.
  address bytea
);
CREATE INDEX erasures_unfinished ON postern.erasures (id) WHERE finished_at IS NULL OR kept <> '{}';
CREATE INDEX erasures_repeat ON postern.erasures (repeat_at) WHERE repeat_at IS NOT NULL;
