export const maskedColumns: string = `
ALTER TABLE generations ADD COLUMN masked TEXT NOT NULL DEFAULT '{}';
`;
