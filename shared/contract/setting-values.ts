// The kinds of value that a contract's keys take, shared by the schemas of its sections.
// zod/mini, because every `check` loads this file and the full zod takes six times as long to start.
import * as z from 'zod/mini';
import { messageOf } from '../core/errors.js';

/** Gives undefined for a good value. Otherwise it ends a sentence that starts with the value: its fault, then the remedy. */
export type Fault = (value: string) => string | undefined;

export function optional<T extends z.ZodMiniType>(description: string, schema: T): z.ZodMiniOptional<T> {
  return z.optional(schema).check(z.describe(description));
}

export function checked(faultOf: Fault): z.ZodMiniString<string> {
  return z.string().check(
    z.superRefine((value, context) => {
      const message = faultOf(value);
      if (message) context.addIssue({ code: 'custom', message, input: value });
    }),
  );
}

/** YAML may read these as numbers or booleans. They reach the schema as they were spelt, and editors allow both. */
export const literal = z.string().check(z.meta({ type: ['string', 'number', 'boolean', 'null'] }));
export const name = literal.check(z.minLength(1));
export const text = z.string().check(z.minLength(1));
export const share = z.number().check(z.gte(0), z.lte(1));
export const position = z.int().check(z.gte(1));
/** A field's number or, in a fixed-width file, its first and last characters. */
export const fieldPosition = z.union([
  position,
  z
    .tuple([position, position])
    .check(z.refine(([first, last]) => first <= last, 'ends before it starts. Give [first, last]')),
]);
export const timezone = checked(timezoneFault);

export const DURATION = /^([1-9]\d{0,4})([smhdw])$/;

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export function durationMs(duration: string): number {
  return parseInt(duration, 10) * UNIT_SECONDS[duration.slice(-1)] * 1000;
}

export function timezoneFault(timeZone: string): string | undefined {
  if (timeZone === 'UTC') return undefined;
  try {
    new Intl.DateTimeFormat('en-US', { timeZone });
    return undefined;
  } catch {
    return 'is not a time zone. Use an IANA name such as Europe/Berlin, America/New_York or UTC';
  }
}

export function patternFault(pattern: string): string | undefined {
  try {
    new RegExp(pattern, 'u');
    return undefined;
  } catch (error) {
    const reason = messageOf(error).split(': ').at(-1);
    return `is not a regular expression (${reason}). Correct it, and put it in single quotes to keep its backslashes`;
  }
}

export function globFault(glob: string): string | undefined {
  if (glob === '' || glob.endsWith('/')) return 'would match no file. End it with ** or a file name, as in "orders/**"';
  if (/^(\/|s3:\/\/)/.test(glob))
    return 'would match no key. Leave out the bucket and any leading /, as in "orders/**"';
  return undefined;
}

export const duration = z
  .string()
  .check(z.regex(DURATION, 'is not a duration. Write a whole number and s, m, h, d or w, as in 30d'));
