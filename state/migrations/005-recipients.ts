export const recipients: string = `
CREATE TABLE recipients (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  hash TEXT NOT NULL UNIQUE,
  share TEXT NOT NULL,
  endpoint TEXT NOT NULL,
  expires_at INTEGER,
  created_at INTEGER NOT NULL,
  created_by TEXT NOT NULL,
  revoked_at INTEGER,
  revoked_by TEXT
) STRICT;
CREATE UNIQUE INDEX one_recipient_of_each_name ON recipients (name) WHERE revoked_at IS NULL;

CREATE TABLE accesses (
  id INTEGER PRIMARY KEY,
  recipient TEXT NOT NULL REFERENCES recipients (id),
  at INTEGER NOT NULL,
  once TEXT UNIQUE,
  request TEXT NOT NULL
) STRICT;
CREATE INDEX accesses_by_recipient ON accesses (recipient);
CREATE INDEX accesses_by_time ON accesses (at);
`;
