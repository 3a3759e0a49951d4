CREATE TABLE users (id text PRIMARY KEY, email text NOT NULL UNIQUE, password_hash text);

CREATE TABLE payments (
  id text PRIMARY KEY,
  user_id text NOT NULL REFERENCES users,
  cents integer NOT NULL,
  UNIQUE (id, cents)
);

-- A payment settles once, and only for its own amount.
CREATE TABLE settlements (
  payment_id text PRIMARY KEY,
  cents integer NOT NULL,
  FOREIGN KEY (payment_id, cents) REFERENCES payments (id, cents)
);

CREATE TABLE reset_tokens (hash text PRIMARY KEY, user_id text NOT NULL REFERENCES users, expires_at timestamptz NOT NULL);

INSERT INTO users VALUES ('ann', 'ann@example.com'), ('bob', 'gone@example.com');
INSERT INTO payments VALUES ('p1', 'ann', 4200), ('p2', 'bob', 1500), ('p3', 'bob', 900);
