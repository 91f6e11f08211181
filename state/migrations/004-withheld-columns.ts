export const withheldColumns: string = `
ALTER TABLE generations ADD COLUMN withheld TEXT NOT NULL DEFAULT '[]';

-- A dismissal may have left excluded files in the share, and nothing recorded that.
INSERT INTO notes
SELECT DISTINCT entity, 'exposed', 'true' FROM events WHERE occurrence ->> 'event' = 'recommendation.dismissed';
`;
