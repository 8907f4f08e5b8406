import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { download, sqlType } from '../../../apps/cli/sql/views.js';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { CLI } from '../../support/cli.js';
import { freePort, startTestStack } from '../../support/stack.js';
import { columnsOf, contractOf } from '../convert/inputs.js';
import type { Shape } from '../convert/shapes.js';

export interface Job {
  shape: Shape;
  /** A folder of CSV files. */
  input: string;
  /** An empty folder to work in. */
  home: string;
  /** An empty folder. Once the measuring is over, it is given the data files of the table's current snapshot. */
  out: string;
}

export interface Run {
  seconds: number;
  processes: { name: string; cpu: number; peakMb: number }[];
  commits: number;
}

const MEASURED_CLI = ['--require', join(import.meta.dirname, '../convert/report-usage.cjs'), CLI];

/** From the start of `lakegate dev` on an empty folder until `lakegate drop --wait` ends. */
export async function runLakegate({ shape, input, home, out }: Job): Promise<Run> {
  const [contract, dir] = [join(home, 'contract.yaml'), join(home, 'stack')];
  writeFileSync(contract, contractOf(shape));
  const files = readdirSync(input).map((name) => join(input, name));
  const port = await freePort();
  const lakegate = (command: string, ...words: string[]) =>
    start(command, process.execPath, [...MEASURED_CLI, command, '--dir', dir, ...words], home);

  const began = performance.now();
  const dev = lakegate('dev', '--port', String(port), '--contracts', contract);
  // It prints nothing until it is ready.
  const drop = await Promise.race([once(dev.child.stdout, 'readable'), dev.usage])
    .then(() => lakegate('drop', ...files, '--dataset', shape.table, '--wait').usage)
    .finally(() => dev.child.kill('SIGINT'));
  const seconds = (performance.now() - began) / 1000;
  const processes = [await dev.usage, drop];

  // The table is read through a second stack, so that the reading is not counted.
  const { context, dispose } = await startTestStack({ dir, pollers: false });
  try {
    await download(context, (await scanTable(context, shape.table)).files, out);
    const commits = new Set((await listDeliveries(context)).map(({ snapshotId }) => snapshotId)).size;
    return { seconds, processes, commits };
  } finally {
    await dispose();
  }
}

/** From the start of Python until it ends. */
export async function runDlt(python: string, { shape, input, home, out }: Job): Promise<Run> {
  const types = Object.fromEntries(columnsOf(shape).map(({ name, type }) => [name, sqlType(parseColumnType(type))]));
  const words = [join(import.meta.dirname, 'run_dlt.py'), input, JSON.stringify(types)];

  const began = performance.now();
  const usage = await start('python', python, words, home).usage;
  const seconds = (performance.now() - began) / 1000;

  const listing = [join(import.meta.dirname, 'list_data_files.py'), join(home, 'lake/bench/orders')];
  const { files, commits } = JSON.parse(execFileSync(python, listing, { ...isolatedIn(home), encoding: 'utf8' }));
  for (const file of files) copyFileSync(new URL(file, 'file:'), join(out, basename(file)));
  return { seconds, processes: [usage], commits };
}

/** Starts a program that reports its usage on descriptor 3 when it ends. */
function start(name: string, program: string, words: string[], home: string) {
  const child = spawn(program, words, { ...isolatedIn(home), stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const outputs = child.stdio.slice(1).map((stream) => text(stream as Readable));
  const usage = Promise.all([once(child, 'close'), ...outputs]).then(([[status], stdout, stderr, report]) => {
    if (status !== 0) throw new Error(`${name} failed:\n${stdout}${stderr}`);
    return { name, ...JSON.parse(report) } as Run['processes'][number];
  });
  return { child, usage };
}

/** Neither side sees the user's settings or credentials, and dlt sends no telemetry. */
function isolatedIn(home: string) {
  const { PATH, TMPDIR } = process.env;
  const offline = { RUNTIME__DLTHUB_TELEMETRY: 'false', AWS_EC2_METADATA_DISABLED: 'true' };
  return { cwd: home, env: { PATH, TMPDIR, HOME: home, TZ: 'UTC', ...offline } };
}
