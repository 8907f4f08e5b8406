// Each limit, at its default, against the built command line in a process that is killed at 512 MB.
import { appendFileSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { afterAll, expect, test } from 'vitest';
import { DEFAULT_LIMITS, limitSetting, MB } from '../../shared/core/limits.js';
import { BZIP2, tarArchive, zipArchive, zstdFrame } from '../support/archives.js';
import { CLI, launch } from '../support/cli.js';
import { workbookOf, xlsxOf } from '../support/xlsx.js';

const CAP = new URL('memory-cap.js', import.meta.url).href;
const CAP_KILOBYTES = 512 * 1024;
/** CPU time, which a busy machine changes little. Reading one of the larger files through would take minutes. */
const QUICK_SECONDS = 10;
const GB = 1024 * MB;

const folder = mkdtempSync(join(tmpdir(), 'lakegate-limits-'));
afterAll(() => rmSync(folder, { recursive: true }));
const [file, contract] = [join(folder, 'in'), join(folder, 'contract.yaml')];
const COLUMNS = 'columns: [{ name: k, type: string }, { name: v, type: long }]';

const capped = (args) => launch(process.execPath, ['--import', CAP, ...args]).finished;

async function check(write, settings = '') {
  writeFileSync(contract, `dataset: limits\n${COLUMNS}\n${settings}`);
  const content = write();
  if (content) writeFileSync(file, content);
  const { status, stderr, json } = await capped([CLI, 'check', file, '--contract', contract, '--json']);
  expect(status, `killed at the cap, or failed: ${stderr}`).toBe(1);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr.trim().split('\n').at(-1));
  const seconds = (userCPUTime + systemCPUTime) / 1e6;
  console.log(`${expect.getState().currentTestName}: ${Math.round(maxRSS / 1024)} MB, ${seconds.toFixed(1)} s of CPU`);
  expect(maxRSS).toBeLessThan(CAP_KILOBYTES);
  expect(seconds).toBeLessThan(QUICK_SECONDS);
  return json();
}

const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const names = (count) => ['k', 'v', ...range(count - 2, (index) => `c${index}`)];
const wideObject = () => `{${names(1_300_000).map((name) => `"${name}":1`)}}`;
const parquetOf = (columnData) => Buffer.from(parquetWriteBuffer({ columnData }));

/** Larger than the cap, so that a reader which held it whole would be killed. */
function endless(start, filler) {
  const block = Buffer.alloc(8 * MB, filler);
  writeFileSync(file, start);
  for (let size = 0; size < 600 * MB; size += block.length) appendFileSync(file, block);
}

function sparse(size) {
  writeFileSync(file, 'k,v\n');
  truncateSync(file, size);
}

const blankBlocks = (bytes) => range(bytes / (128 * 1024), () => ['\n', 128 * 1024]);
const CASES = {
  maxUncompressedBytes: { 'a plain file': () => sparse(DEFAULT_LIMITS.maxUncompressedBytes + 1) },
  maxExpansion: {
    gzip() {
      const member = gzipSync(Buffer.alloc(64 * MB, '\n'), { level: 9 });
      return Buffer.concat([gzipSync('k,v\n'), ...range(128, () => member)]);
    },
    'gzip in gzip': () => {
      const member = gzipSync(Buffer.alloc(MB, '\n'));
      return gzipSync(Buffer.concat([gzipSync('k,v\n'), ...range(8192, () => member)]));
    },
    bzip2: () => Buffer.concat([BZIP2.header, ...range(200, () => BZIP2.blank)]),
    'tar in gzip'() {
      const member = gzipSync(Buffer.alloc(64 * MB), { level: 9 });
      return Buffer.concat([gzipSync(tarArchive({ 'a.csv': 'k,v\n' })), ...range(128, () => member)]);
    },
    zstd: () => zstdFrame(['k,v\n', ...blankBlocks(8 * GB)]),
    zip: () => zipArchive({ 'a.csv': 'k,v\n' }, { declaredSize: 3 * GB }),
  },
  maxColumns: {
    CSV: () => `${names(1_000_000).join()}\n`,
    'a JSON object': () => wideObject(),
    'a JSON array': () => `[${wideObject()}]`,
    'JSON Lines with ever new keys': () => range(100_000, (index) => `{"k":"a","v":1,"c${index}":1}\n`).join(''),
    xlsx: () => xlsxOf([names(16_384)]),
    Parquet: () => parquetOf(names(2001).map((name) => ({ name, data: [1] }))),
  },
  maxRecordBytes: {
    'CSV with no line end': () => endless('k,v\n', 'x'),
    'CSV with an open quote': () => endless('k,v\na,1\n"', 'a,1\n'),
    'CSV of delimiters': () => endless('k,v\na,1\n', ','),
    JSON: () => endless('[{"k":"', 'x'),
    'JSON Lines': () => endless('{"k":"a","v":1}\n{"k":[', '1,'),
    xlsx: () =>
      workbookOf(
        [
          {
            rows: [
              ['k', 'v'],
              ['x'.repeat(40 * MB), 1],
            ],
          },
        ],
        { inlineStrings: true },
      ),
    Parquet: () =>
      parquetOf([
        { name: 'k', data: ['x'.repeat(40 * MB)] },
        { name: 'v', data: [1] },
      ]),
  },
  maxJsonDepth: {
    lists: () => `{"v":1,"k":${'['.repeat(8 * MB)}`,
    objects: () => '{"k":'.repeat(2 * MB),
  },
};

test('the cap is real: Buffers count', async () => {
  const hoard =
    'const kept = []; while (kept.length < 64) kept.push(Buffer.alloc(2 ** 24, 1)); setTimeout(() => {}, 5000)';
  expect((await capped(['--eval', hoard])).status).toBeNull();
});

for (const [limit, cases] of Object.entries(CASES)) {
  test.each(Object.keys(cases))(`${limitSetting(limit)}: %s`, async (name) => {
    const { problems } = await check(cases[name]);
    expect(problems.map(({ message }) => message).join()).toContain(limitSetting(limit));
  });
}

test(limitSetting('maxPartitions'), async () => {
  const rows = () => `k,v\n${range(2_000_000, (index) => `a,${index}\n`).join('')}`;
  const { problems } = await check(rows, 'write: { partition_by: [v] }');
  expect(problems[0].message).toContain(limitSetting('maxPartitions'));
});

test(limitSetting('maxProblems'), async () => {
  const { problems, problem_counts: counts, warnings } = await check(() => `k,v\n${'a,x\n'.repeat(500_000)}`);
  expect(problems).toHaveLength(DEFAULT_LIMITS.maxProblems);
  expect(counts).toEqual([{ code: 'invalid_value', column: 'v', count: 500_000 }]);
  expect(warnings.at(-1).message).toContain(limitSetting('maxProblems'));
});
