export const unrecordedRemovals: string = `
-- Version 0.1.0 kept no record of which files it removed from a bucket, so a purge can't tell their old versions from others'.
INSERT INTO notes
SELECT entity, 'removalsUnrecorded', 'true' FROM (
  SELECT entity FROM runs WHERE run ->> '$.files.removed' > 0 OR status <> 'succeeded'
  UNION SELECT entity FROM events WHERE occurrence ->> '$.event' = 'share.pruned'
);
`;
