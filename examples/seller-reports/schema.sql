CREATE TABLE sellers (id text PRIMARY KEY, email text NOT NULL);

CREATE TABLE sales (id bigint PRIMARY KEY, seller_id text NOT NULL REFERENCES sellers, day date NOT NULL, sku text NOT NULL, cents integer);

CREATE TABLE reports (seller_id text REFERENCES sellers, month text, csv text NOT NULL, PRIMARY KEY (seller_id, month));

INSERT INTO sellers VALUES ('books', 'owner@books.example'), ('pottery', 'old@pottery.example');
INSERT INTO sales SELECT 1000000 + n, 'books', date '2026-01-01' + n % 31, 'BOOK-' || 100000 + n, 1000 + n % 9000 FROM generate_series(1, 50000) n;
-- Sale 1 has no price yet.
INSERT INTO sales VALUES (1, 'books', '2026-02-03', 'BOOK-1', NULL), (2, 'pottery', '2026-01-09', 'VASE', 4500), (3, 'pottery', '2026-02-11', 'BOWL', 2000);
