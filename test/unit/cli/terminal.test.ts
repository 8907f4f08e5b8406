import { Writable } from 'node:stream';
import { WriteStream } from 'node:tty';
import { afterEach, expect, test, vi } from 'vitest';
import { createProgram } from '../../../apps/cli/program.js';
import { paint } from '../../../apps/cli/terminal/output.js';
import { formatReport } from '../../../apps/cli/terminal/report.js';
import { formatJsonRows } from '../../../apps/cli/terminal/rows.js';
import { formatTable } from '../../../apps/cli/terminal/table.js';
import { quarantineReport } from '../../../shared/core/report.js';
import { selectorOf } from '../../../shared/table/read/selector.js';

afterEach(() => vi.unstubAllEnvs());

const allCommands = (command) => [command, ...command.commands.flatMap(allCommands)];

test('every command has an example, and every one that acts has --json', () => {
  for (const command of allCommands(createProgram())) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help, command.name()).toContain('Example:\n  lakegate ');
    if (command.commands.length === 0) expect(help, command.name()).toContain('--json');
  }
});

test('tables align wide and combining characters, and numbers to the right', () => {
  const rows = [
    ['東京', 1200],
    ['Ko\u0308ln', 7],
    ['a\nb', undefined],
  ];
  expect(formatTable(['CITY', 'N'], rows)).toBe('CITY      N\n東京  1,200\nKo\u0308ln      7\na\\nb');
});

test('colour needs a terminal and no NO_COLOR', () => {
  const terminal = Object.assign(new Writable(), { isTTY: true, getColorDepth: WriteStream.prototype.getColorDepth });
  for (const name of ['NO_COLOR', 'FORCE_COLOR', 'CI']) vi.stubEnv(name, undefined);
  vi.stubEnv('TERM', 'xterm');
  expect(paint('red', 'x', terminal)).toBe('\x1b[31mx\x1b[39m');
  expect(paint('red', 'x', new Writable())).toBe('x');
  vi.stubEnv('NO_COLOR', '1');
  expect(paint('red', 'x', terminal)).toBe('x');
});

test('JSON rows keep their column order and their exact text', () => {
  const columns = ['b', '2026'].map((name) => ({ name, type: { kind: 'string' } }));
  const line = formatJsonRows(columns, [['\x9b\u202e\\n\n', null]]);
  expect(line).toBe('{"b":"\\u009b\\u202e\\\\n\\n","2026":null}\n');
  expect(JSON.parse(line).b).toBe('\x9b\u202e\\n\n');
});

test('a report gives the full count beside a few examples', () => {
  const problems = [2, 3, 4, 5, 6, 7].map((line) => ({
    code: 'min',
    column: 'qty',
    line,
    value: '-1',
    message: 'Low.',
  }));
  const report = {
    ...quarantineReport('a.csv', problems[0]),
    problems,
    problem_counts: [{ code: 'min', column: 'qty', count: 2500 }],
  };
  expect(formatReport(report)).toMatch(
    /Value too low: qty \(2,500 times\)\n( {2}line \d {2}"-1" {2}Low.\n){5} {2}… and 2,495 more$/,
  );
});

test.each([
  ['2026', { tag: '2026' }],
  ['81234', { snapshot: '81234' }],
  ['2026-10-08', { asOf: Date.UTC(2026, 9, 8) }],
  ['2026-10-08 06:00', { asOf: Date.UTC(2026, 9, 8, 6) }],
  ['2026-10-08T06:00:00+02:00', { asOf: Date.UTC(2026, 9, 8, 4) }],
  ['audit', { tag: 'audit' }],
])('the version %s', (text, selector) => {
  expect(selectorOf(text, ['2026'])).toEqual(selector);
});
