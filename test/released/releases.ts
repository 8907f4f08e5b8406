import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const FIXTURES = join(import.meta.dirname, 'fixtures');

/** One for each folder in fixtures/. */
export function releases() {
  return readdirSync(FIXTURES).map((name) => {
    const path = (file: string) => join(FIXTURES, name, file);
    const text = (file: string) => readFileSync(path(file), 'utf8');
    return { name, path, text, json: (file: string) => JSON.parse(text(file)) };
  });
}
