const withoutAlertText = (json: string): string => `json_set(${json}, '$.blockers', json(
  (SELECT json_group_array(json_set(blocker.value, '$.alertText', '')) FROM json_each(${json}, '$.blockers') AS blocker)))`;

export const alertTexts: string = `
ALTER TABLE backfills ADD COLUMN alert_text TEXT;

-- A blocker without an alertText is taken to quote no data. That isn't known of those that are stored already.
UPDATE runs SET run = ${withoutAlertText("runs.run")} WHERE json_array_length(run, '$.blockers') > 0;
UPDATE notes SET value = ${withoutAlertText("notes.value")} WHERE name = 'blockedBackfill';
`;
