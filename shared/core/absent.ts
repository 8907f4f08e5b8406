import { formatCount, plural } from './wording.js';

/** What keeps a date from being complete. */
export interface Absent {
  /** By field or `source`, the values of `expect.each` that have not delivered. */
  each?: Record<string, string[]>;
  /** How many more files `expect.files` asks for. */
  files?: number;
}

/** As in `store 042, 101 and 2 more; 1 file`. Empty when the contract expects only some file. */
export function absentText({ each = {}, files }: Absent, listed = 10): string {
  const facts = Object.entries(each).map(([fact, values]) => {
    const more = values.length > listed ? ` and ${formatCount(values.length - listed)} more` : '';
    return `${fact} ${values.slice(0, listed).join(', ')}${more}`;
  });
  return [...facts, ...(files ? [plural(files, 'file')] : [])].join('; ');
}
