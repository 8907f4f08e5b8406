import { expect, it } from 'vitest';
import { checkBatch } from '../../../apps/cli/actions/check-batch.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { memoryFile } from '../../../shared/core/memory-file.js';
import { tableOutput } from '../../../shared/ingest/convert.js';
import { conversionOf } from '../../../shared/runtime/conversion.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import { memoryScratch } from '../../support/memory/scratch.js';

it.each([
  ['2', 'accepted'],
  ['1', 'quarantined'],
  ['x', 'quarantined'],
])('closes its scratch file when the parts 1 and %s are %s', async (second, verdict) => {
  const contract = parseContract('dataset: t\ncolumns: [{ name: id, type: int, unique: true }]', 't.yaml');
  const scratch = memoryScratch();
  const files = ['1', second].map((path, at) => ({ path, key: `t/${at}.csv` }));
  const { report } = await checkBatch(files, true, { ...conversionOf(contract), scratch }, (id, how) =>
    validateFile(memoryFile('part.csv', Buffer.from(`id\n${id}\n`)), how.contract, {
      ...how,
      openOutput: (newColumns) => tableOutput(how, newColumns),
    }),
  );
  expect([report.verdict, scratch.openFiles]).toEqual([verdict, 0]);
});
