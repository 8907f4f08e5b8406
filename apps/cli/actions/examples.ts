// The guided first run of `npm start`.
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Delivery } from '../../../shared/core/delivery.js';
import { plural } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import {
  keysIn,
  awaitDeliveries,
  dropFile,
  markersLast,
  awaitDrops,
  type Drop,
} from '../../../shared/operations/deliveries/drop.js';
import { showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { WAIT_SECONDS } from '../../library/context.js';
import { namedFilesAt, openLocalFile } from '../../library/file-input.js';
import { formatDeliveries } from '../terminal/deliveries.js';
import { shellWord, type Step } from '../terminal/next-steps.js';
import { paint } from '../terminal/output.js';
import { formatReport } from '../terminal/report.js';
import { formatRowTable } from '../terminal/table.js';
import { stepsAfter } from './deliveries.js';
import { firstRows } from './table-rows.js';

const WAIT = { timeoutMs: WAIT_SECONDS * 1000 };
const SAMPLE_ROWS = 10;

/** Beside the datasets' folders: mended versions of the bad files, under the same names. */
const CORRECTIONS = 'corrections';

/** One at a time and in name order, so that every first run has the same outcome. */
export async function dropExamples(ctx: Context, folder: string): Promise<Delivery[]> {
  const subfolders = await readdir(folder);
  const deliveries: Delivery[] = [];
  for (const { name: dataset } of await listDatasets(ctx)) {
    const names = subfolders.includes(dataset) ? (await readdir(join(folder, dataset))).sort() : [];
    for (const name of names) deliveries.push(...(await dropOnce(ctx, dataset, join(folder, dataset, name))));
  }
  return deliveries;
}

/** A file, or a folder that is one batch. */
async function dropOnce(ctx: Context, dataset: string, root: string): Promise<Delivery[]> {
  const named = await namedFilesAt([root]);
  const keys = await keysIn(
    ctx,
    dataset,
    named.map(({ name }) => name),
  );
  const [known, drops]: [string[], Drop[]] = [[], []];
  for (const { key, path } of await markersLast(
    ctx,
    named.map(({ path }, index) => ({ path, key: keys[index] })),
  )) {
    const [earlier] = await listDeliveries(ctx, { key, limit: 1 });
    if (earlier) known.push(earlier.id);
    else drops.push(await dropFile(ctx, key, (await openLocalFile(path)).stream()));
  }
  const dropped = await awaitDrops(ctx, drops, WAIT);
  return [...(await awaitDeliveries(ctx, known, WAIT)), ...dropped];
}

/** What became of each file, why any is quarantined, and the tables' first rows. */
export async function formatTour(ctx: Context, deliveries: Delivery[]): Promise<string> {
  if (deliveries.length === 0) return '';
  const sections = [`${paint('bold', 'The example files')}\n${formatDeliveries(deliveries)}`];
  for (const { id } of deliveries.filter(({ state }) => state === 'quarantined')) {
    const { report } = await showDelivery(ctx, id);
    if (report) sections.push(formatReport(report));
  }
  for (const name of new Set(deliveries.flatMap(({ dataset }) => dataset ?? []))) {
    const [{ rows }, scan] = await Promise.all([describeTable(ctx, name), scanTable(ctx, name)]);
    const sample = formatRowTable(scan.fields, await firstRows(scan, SAMPLE_ROWS));
    sections.push(`${paint('bold', `Table ${name}`)} (${plural(rows, 'row')})\n${sample}`);
  }
  return sections.join('\n\n');
}

export async function tourSteps(folder: string, deliveries: Delivery[]): Promise<Step[]> {
  const corrections = (await readdir(folder)).includes(CORRECTIONS) ? await readdir(join(folder, CORRECTIONS)) : [];
  const quarantined = deliveries.filter(({ state }) => state === 'quarantined');
  const resends = quarantined
    .filter(({ key }) => corrections.includes(basename(key)))
    .map(({ key, dataset }): Step => {
      const path = shellWord(join(folder, CORRECTIONS, basename(key)));
      return [`drop ${path} --dataset ${dataset} --wait`, 'send the mended file'];
    });
  const loaded = deliveries.filter(({ state }) => state === 'loaded').slice(-1);
  return [
    ['deliveries list', 'see what has arrived'],
    ...quarantined.flatMap(stepsAfter),
    ...resends,
    ...loaded.flatMap(stepsAfter),
  ];
}
