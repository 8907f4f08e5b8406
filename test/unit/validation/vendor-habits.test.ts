import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { printValue } from '../../../shared/core/value-text.js';
import { CellKind } from '../../../shared/readers/records.js';
import { Fault } from '../../../shared/validation/values/cells.js';
import { contractOf, parseColumn, run } from './run.js';

const TEXT = contractOf({ k: 'string', v: 'string' });

test.each([
  ['k,v\na,1.23457E+15\n', 'suspect_value', 'Excel'],
  ['k,v\na,="0042"\nb,="0043"\n', 'suspect_value', 'formula'],
  ['k,v\n---,----\na,b\n', 'suspect_value', 'under the header'],
  ["'k','v'\n'a','b'\n", 'suspect_value', 'Single quotes'],
  ['k,v\na,MÃ¼ller\n', 'suspect_value', 'garbled'],
  ['k,v\na,1\nTotal,1\n', 'possible_trailer', 'format.trailer'],
  ['k,v\na,1\n,Summe: 1\n', 'possible_trailer', 'format.trailer'],
])('%j loads with one warning', async (content, code, words) => {
  const { verdict, report } = await run(content, TEXT);
  expect(verdict).toBe('accepted');
  expect(report.warnings).toMatchObject([{ code, message: expect.stringContaining(words) }]);
});

test('ordinary values give no warning', async () => {
  const { report } = await run("k,v\nTotal,1.5E+03\nSÃO PAULO,'s-Hertogenbosch\nTotalEnergies,-\n", TEXT);
  expect(report.warnings).toEqual([]);
});

test.each([
  '2026-01-02T11:00:00+01:00[Europe/Berlin]',
  'Fri Jan 02 2026 11:00:00 GMT+0100 (Central European Standard Time)',
  'Fri Jan  2 10:00:00 2026',
  'Fri Jan 02 11:00:00 +0100 2026',
  '02-JAN-2026 10.00.00.000000 AM',
  '2026-01-02-10.00.00.000000',
  '02JAN2026:10:00:00',
  '2 de enero de 2026 10:00',
  '2026年1月2日 10:00',
  '2026. 01. 02. 10:00',
])('reads %s', (text) => {
  expect(parseColumn('timestamptz', [text])).toEqual([BigInt(Date.UTC(2026, 0, 2, 10)) * 1000n]);
});

test.each(['2026-01-02-05:00', '2026-01-02T10:00:00[Europe/Berlin]', '+290000-01-01'])(
  'refuses the text %s',
  (text) => {
    expect(parseColumn('timestamptz', [text])[0]).toBeInstanceOf(Fault);
  },
);

test('a month-first dotted date quarantines the file even when rows may be rejected, until the order is declared', async () => {
  const read = (format) =>
    run('d\n01.02.2026\n01.13.2026\n', contractOf({ d: 'date' }, { format, checks: { max_rejected_share: 0.5 } }));
  expect(await read({})).toMatchObject({ verdict: 'quarantined', codes: ['ambiguous_date@3'] });
  expect((await read({ date_order: 'dmy' })).rows).toEqual([['2026-02-01']]);
  expect((await read({ date_order: 'mdy' })).rows).toEqual([['2026-01-02'], ['2026-01-13']]);
});

test.each(['// export\n[{"k":"a","v":"b"}]', '```json\n{"k":"a","v":"b"}\n```'])('%j is faulty JSON', async (text) => {
  expect((await run(text, TEXT)).codes).toContain('invalid_json@1');
});

test('a typed timestamp is kept over all of its 64 bits', async () => {
  const data = [-(2n ** 63n), -62_167_219_200_000_000n, 9_089_380_393_200_000_000n, 2n ** 63n - 1n];
  const leaf = { name: 't', type: 'INT64', converted_type: 'TIMESTAMP_MICROS', repetition_type: 'REQUIRED' };
  const file = parquetWriteBuffer({
    columnData: [{ name: 't', data }],
    schema: [{ name: 'root', num_children: 1 }, leaf],
  });
  expect((await run(Buffer.from(file), contractOf({ t: 'timestamptz' }))).rows.flat()).toEqual([
    '-290308-12-21T19:59:05.224192Z',
    '0000-01-01T00:00:00.000000Z',
    '+290000-12-30T23:00:00.000000Z',
    '+294247-01-10T04:00:54.775807Z',
  ]);
});

test('a far typed time takes its zone, and one beyond 64 bits is refused', () => {
  const options = { kind: CellKind.Temporal, format: { timezone: 'Europe/Berlin' } };
  const [summer, beyond] = parseColumn('timestamptz', ['+290000-07-01T12:00:00', '+300000-01-01T00:00:00'], options);
  expect(printValue({ kind: 'timestamptz' }, summer)).toBe('+290000-07-01T10:00:00.000000Z');
  expect(beyond.reason).toContain('too far');
});
