// The parts that requests are made of, and what a person is told of one that is wrong.
// As a namespace, which a bundler can prune: the named z would put all of zod's locales into every command.
import * as z from 'zod';
import { formatCount } from '../../shared/core/wording.js';

export const text = z.string().min(1);
export const count = (least: number, most = Number.MAX_SAFE_INTEGER): z.ZodOptional<z.ZodType<number>> =>
  z.coerce.number().int().min(least).max(most).optional();
export const nothing = z.object({});
export const byId = z.object({ id: text });
export const byName = z.object({ name: text });
export const reason = z.string().trim().max(500).optional();

const KINDS: Partial<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
};

const UNITS: Partial<Record<string, string>> = { string: ' characters', array: ' items' };

/** Links are edited by hand, so any of these can reach the screen. Zod's own messages are for programmers. */
export function plainMessage(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'too_small':
      return issue.origin === 'number' || issue.origin === 'int' ? `must be ${issue.minimum} or more` : 'is empty';
    case 'too_big':
      return `must be at most ${formatCount(Number(issue.maximum))}${UNITS[issue.origin] ?? ''}`;
    case 'invalid_value':
      return `must be one of: ${issue.values.map(String).join(', ')}`;
    case 'invalid_format':
      return issue.format === 'date' ? 'must be a date, such as 2026-10-07' : 'is not written as expected';
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${KINDS[issue.expected] ?? 'a set of named values'}`;
    default:
      return 'is not valid';
  }
}
