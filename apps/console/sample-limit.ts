// Apart from table-api.ts, because the page needs it and must not load zod.
import { MB } from '../../shared/core/limits.js';

/** A sample is kept in memory, and checked again at each edit of its contract. */
export const MAX_SAMPLE_BYTES = 32 * MB;

export const SAMPLE_TOO_LARGE = `A sample may have up to ${MAX_SAMPLE_BYTES / MB} MB. Use a smaller file, or run "lakegate infer" on this one.`;
