export const flagDescriptions: string = `
ALTER TABLE flags ADD COLUMN description TEXT;
`;
