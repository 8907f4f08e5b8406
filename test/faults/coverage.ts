// What a range of seeds must have met between them. Without this, a run in which nothing happened would pass.
import { DELIVERY_STATES } from '../../shared/core/delivery.js';
import { OPERATOR_COMMANDS } from './actors/operator.js';
import { CALL_FAULTS } from './engine/call.js';
import { BATCH_KINDS, LAYOUTS } from './feeds.js';
import { WRITE_MODES } from './scenario.js';
import type { Outcome } from './simulation.js';

const OTHER_FAULTS = [
  'broken stream',
  'partly failed batch',
  'transaction conflict',
  'lagging index',
  'lost event',
  'repeated message',
  'reordered message',
  'lost acknowledgement',
  'spurious 404',
  'half-visible transaction',
  'slow commit',
  'lasting refusal',
  'missing staged file',
  'crash in a large commit',
];

const IN_FEEDS = [
  ...BATCH_KINDS.flatMap((kind) => [`${kind} loaded, versioned`, `${kind} loaded, unversioned`]),
  ...WRITE_MODES.map((mode) => `batch loaded in ${mode}`),
  ...LAYOUTS.map((layout) => `feed ${layout}`),
  ...['delete', 'leave', 'overwrite'].map((how) => `re-run: ${how}`),
  'marker first',
  'manifest first',
  'late part shown',
  'part mended',
  'part corrected',
  'same bytes again',
  'closed batch shown',
  'batch held',
  'overdue batch shown',
  'last batch found',
];

const REQUIRED = [
  ...IN_FEEDS,
  ...[...CALL_FAULTS, ...OTHER_FAULTS].map((fault) => `fault ${fault}`),
  ...DELIVERY_STATES.map((state) => `state ${state}`),
  ...OPERATOR_COMMANDS.map((command) => `command ${command}`),
  ...WRITE_MODES.flatMap((mode) => [`${mode}, versioned`, `${mode}, unversioned`]),
  'frozen past the timeout',
  'stall shown: too long',
  'stall shown: failing while staged',
  'lost swap',
  'lost item race',
  're-send in the same second',
  'poison message',
  'paused version',
  ...['loaded', 'duplicate', 'superseded'].map((state) => `settled after the swap: ${state}`),
  'loaded and superseded after the swap',
  'large commit interrupted',
  'compaction',
  'rollback',
  'delete file of an upsert',
  'delete file folded in',
  'data file collected',
  'other file collected',
  'garbage noted',
  'row audited',
  'newest file found',
  ...['hint', 'glue', 'delta', 'hudi', 's3tables'].map((mirror) => `${mirror} moved`),
  'hudi cleaned',
  's3tables commit lost',
  's3tables compacted by the service',
  ...['Delivery Loaded', 'Date Complete', 'Date Restated'].map((type) => `sent ${type}`),
  'complete with several',
  'fault racing put',
  'rebuild swapped',
  'rebuild command killed',
  'batches rebuilt',
];

/** From this many seeds on, each required thing is sure enough to happen. */
export const SEEDS_FOR_COVERAGE = 200;

/** Too rare to count on in a short run. */
const REQUIRED_OF_LONG_RUNS = [
  ...WRITE_MODES.map((mode) => `rebuilt in ${mode}`),
  'rebuild compared with its twin',
  'rebuild rolled back',
  're-run: slow',
  'first run died',
  'same bytes from another store',
  'paused batch',
  'delete file of a correction',
  'delete file rolled back',
  's3tables showed deletes',
  ...['quarantined', 'validating'].map((state) => `settled after the swap: ${state}`),
  'new file beside a correction',
  'commit full of files',
  'commit full of statistics',
];
const LONG_RUN = 2000;

export function totalsOf(outcomes: Outcome[]) {
  const totals: Outcome['counts'] = {};
  for (const [name, count] of outcomes.flatMap(({ counts }) => Object.entries(counts))) {
    totals[name] = (totals[name] ?? 0) + count;
  }
  return totals;
}

export function neverHappened(outcomes: Outcome[]) {
  const totals = totalsOf(outcomes);
  return [...REQUIRED, ...(outcomes.length >= LONG_RUN ? REQUIRED_OF_LONG_RUNS : [])].filter((name) => !totals[name]);
}
