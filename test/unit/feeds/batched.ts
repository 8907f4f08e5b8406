// Contracts and parts for the tests of batches.
import { contractOf, csv, DATED } from './feed.js';

export const MODES = {
  append: 'write: { mode: append }',
  replace_date: 'write: { mode: replace_date }',
  replace_table: 'write: { mode: replace_table }',
  replace_partitions: 'write: { mode: replace_partitions, partition_by: ["bucket(2, id)"] }',
  upsert: 'write: { mode: upsert, key: [id] }',
};
export const batched = (batch: string, rest = MODES.replace_date, columns?: string) =>
  contractOf(`source: { ${DATED}, batch: { ${batch} } }`, rest, columns);
export const MARKED = 'complete: _SUCCESS';
export const THREE = { 'part-0.csv': csv(1, 100), 'part-1.csv': csv(2, 200), 'part-2.csv': csv(3, 300) };
export const DONE = { _SUCCESS: '' };
