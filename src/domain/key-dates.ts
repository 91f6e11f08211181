/** A date with the year first, and any time of day after it. */
export const DATE_IN_KEY =
  /(?<!\d)((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?(0[1-9]|[12]\d|3[01])(?:[-_T ]?([01]\d|2[0-3])[-_:]?([0-5]\d)(?:[-_:]?([0-5]\d)\d*)?)?(?!\d)/;
