// Peak memory of upserts into a ten-million-row table. Each step runs in a process of its own, validation included,
// with the objects on disk. After each upsert, every row is checked. Usage: npm run bench:upsert
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commitWakeUps } from '../../shared/commit/commit.js';
import { MB } from '../../shared/core/limits.js';
import { valueAt } from '../../shared/core/vectors.js';
import { ingest } from '../../shared/ingest/ingest.js';
import { newColumnProblem } from '../../shared/mirrors/refusals.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { compactTable } from '../../shared/operations/upkeep/compact.js';
import { diskScratch } from '../../shared/runtime/scratch.js';
import { systemClock, systemIds } from '../../shared/runtime/system.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { diskObjects } from '../support/disk-objects.js';
import { memoryContext } from '../support/memory/context.js';

const ROWS = 10_000_000;
const ID_RANGE = 11_000_000;
const TARGET_MB = 512;
const NO_DEADLINE = { at: Number.MAX_SAFE_INTEGER };
const CONTRACT = `dataset: accounts
columns:
  - { name: id, type: long }
  - { name: version, type: int, required: true }
  - { name: email, type: string }
  - { name: balance, type: "decimal(12,2)" }
  - { name: op, type: string }
write: { mode: upsert, key: [id], order_by: version, delete_when: { column: op, equals: D } }`;

type Change = { id: number; version: number; op: string };

function* changes(count: number, change: (n: number) => Change) {
  for (let n = 0; n < count; n++) yield change(n);
}

const UPSERTS: Record<string, () => Iterable<Change>> = {
  '1,000 scattered keys': () => changes(1000, (n) => ({ id: (n * 7_654_321) % ROWS, version: 5, op: 'U' })),
  // More keys than an upsert holds in memory. Some are new, some stale and some deleted.
  '1,000,000 scattered keys': () =>
    changes(1_000_000, (n) => ({ id: (n * 7_654_321) % ID_RANGE, version: (n % 4) * 2, op: n % 7 ? 'U' : 'D' })),
};

const hashOf = (id: number, version: number) => Math.imul(id + version, 0x9e3779b1) >>> 0;
const emailOf = (id: number, version: number) => `${hashOf(id, version).toString(36)}.${id}@example.com`;

async function connect(folder: string) {
  const disk = { objects: diskObjects(folder), scratch: diskScratch(folder), clock: systemClock, ids: systemIds };
  const ctx = { ...memoryContext(), ...disk };
  const path = join(folder, 'items.json');
  for (const write of existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : []) await ctx.items.write(write);
  const writes = (table: 'catalog' | 'ledger') => ctx.items.all(table).map((item) => ({ kind: 'put', table, item }));
  return { ctx, save: () => writeFileSync(path, JSON.stringify([...writes('catalog'), ...writes('ledger')])) };
}

type Stack = Awaited<ReturnType<typeof connect>>;

async function upload({ ctx }: Stack, key: string, rows: Iterable<Change>) {
  const lines = ['id,version,email,balance,op'];
  for (const { id, version, op } of rows) {
    lines.push(`${id},${version},${emailOf(id, version)},${(hashOf(id, version) % 1e7) / 100},${op}`);
  }
  await ctx.objects.put({ bucket: 'raw', key }, Buffer.from(lines.join('\n')));
}

async function load({ ctx }: Stack, key: string) {
  const info = (await ctx.objects.head({ bucket: 'raw', key }))!;
  await ingest(ctx, { ...info, eventTime: info.lastModified }, { deadline: NO_DEADLINE, lastReceive: false });
  const bodies = ctx.queues.messages(ctx.settings.queues.wakeUp).map(({ body }) => body);
  for (const outcome of await commitWakeUps(ctx, bodies, NO_DEADLINE, newColumnProblem)) assert.equal(outcome, 'done');
}

async function runStep(folder: string, step: string) {
  const stack = await connect(folder);
  const start = process.cpuUsage();
  await (step === 'compact' ? compactTable(stack.ctx, 'accounts', NO_DEADLINE) : load(stack, step));
  stack.save();
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify({ seconds: (user + system) / 1e6, peakMb: peakMb() }));
}

/** On Linux, maxRSS starts from the parent's. */
function peakMb() {
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS) / 1024;
}

function measure(label: string, folder: string, step: string) {
  const args = [...process.execArgv, process.argv[1], folder, step];
  const { seconds, peakMb } = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  console.log(`${label}: ${seconds.toFixed(1)} s of CPU, peak ${peakMb.toFixed(0)} MB (target: under ${TARGET_MB})`);
  if (peakMb >= TARGET_MB) process.exitCode = 1;
}

/** `expected` holds each id's version, or -1 where the table must lack it. */
async function check(folder: string, expected: Int8Array) {
  const { files, batches } = await scanTable((await connect(folder)).ctx, 'accounts');
  const found = new Int8Array(expected.length).fill(-1);
  for await (const { rowCount, columns } of batches) {
    for (let row = 0; row < rowCount; row++) {
      const [id, version] = [Number(valueAt(columns[0], row)), Number(valueAt(columns[1], row))];
      if (found[id] !== -1 || valueAt(columns[2], row) !== emailOf(id, version)) throw new Error(`Row ${id} is wrong`);
      found[id] = version;
    }
  }
  assert.equal(
    found.findIndex((version, id) => version !== expected[id]),
    -1,
  );
  const megabytes = files.reduce((sum, { bytes }) => sum + bytes, 0) / MB;
  console.log(`  Every row is as expected, in ${files.length} files of ${megabytes.toFixed(0)} MB in all.`);
}

async function runAll(folder: string) {
  const stack = await connect(folder);
  await applyContract(stack.ctx, { name: 'accounts.yml', text: CONTRACT });
  for (let first = 0; first < ROWS; first += 200_000) {
    const key = `accounts/initial-${first}.csv`;
    const rows = changes(200_000, (n) => ({ id: first + n, version: 1, op: 'I' }));
    await upload(stack, key, rows);
    await load(stack, key);
  }
  stack.save();
  measure('Compaction of 50 files', folder, 'compact');
  const expected = new Int8Array(ID_RANGE).fill(-1).fill(1, 0, ROWS);
  for (const [index, [label, rows]] of Object.entries(UPSERTS).entries()) {
    await upload(stack, `accounts/upsert-${index}.csv`, rows());
    measure(`Upsert of ${label}`, folder, `accounts/upsert-${index}.csv`);
    for (const { id, version, op } of rows()) if (version >= expected[id]) expected[id] = op === 'D' ? -1 : version;
    await check(folder, expected);
  }
}

if (process.argv.length > 3) await runStep(process.argv[2], process.argv[3]);
else {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-bench-'));
  await runAll(folder).finally(() => rmSync(folder, { recursive: true }));
}
