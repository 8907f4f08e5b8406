import { expect, it } from 'vitest';
import { NAMES, namesOf } from './names.js';
import { releases } from './releases.js';

it.each(Object.keys(NAMES))('keeps every released name: %s', async (kind) => {
  const today = new Set(await namesOf(kind, process.cwd()));
  for (const { name, text } of releases()) {
    const released = text(`${kind}.txt`).trimEnd().split('\n');
    const lost = released.filter((line) => !today.has(line));
    expect(lost, `lost since ${name}`).toEqual([]);
  }
});
