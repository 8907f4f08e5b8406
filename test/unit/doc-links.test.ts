import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const MANUAL = readdirSync('docs')
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const FOR_CONTRIBUTORS = ['test', 'test/bench', 'test/faults', 'test/released'].map((folder) => `${folder}/README.md`);

const proseOf = (page) => readFileSync(page, 'utf8').replace(/^```.*?^```$/gms, '');
const linksOf = (page) => [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(['README.md', ...MANUAL, ...FOR_CONTRIBUTORS])('every link of %s leads to a file and a heading', (page) => {
  const broken = linksOf(page).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README links to every page of the manual', () => {
  expect(linksOf('README.md')).toEqual(expect.arrayContaining(MANUAL));
});
