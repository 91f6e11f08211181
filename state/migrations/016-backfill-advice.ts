export const backfillAdvice: string = `
ALTER TABLE backfills ADD COLUMN advice TEXT;
`;
