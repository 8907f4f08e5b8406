// What upserts and corrections cost a large table. Each step runs in a process of its own, validation included, with the
// objects on disk, and every row is checked afterwards. It exits with 1 if a target is missed.
// Usage: npm run bench:upsert -- [shared] [scattered] [--scale 0.1] [--rounds 3]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { commitWakeUps } from '../../shared/commit/commit.js';
import { MB } from '../../shared/core/limits.js';
import type { ObjectStore } from '../../shared/core/ports/objects.js';
import { valueAt } from '../../shared/core/vectors.js';
import { ingest } from '../../shared/ingest/ingest.js';
import { newColumnProblem } from '../../shared/mirrors/refusals.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { compactTable } from '../../shared/operations/upkeep/compact.js';
import { diskScratch } from '../../shared/runtime/scratch.js';
import { systemClock, systemIds } from '../../shared/runtime/system.js';
import { describeTable } from '../../shared/table/read/describe.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { diskObjects } from '../support/disk-objects.js';
import { memoryContext } from '../support/memory/context.js';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    rounds: { type: 'string', default: '3' },
    step: { type: 'string' },
  },
});
const scaled = (rows: number) => Math.round(rows * Number(options.scale));

const TARGET_MB = 512;
const NO_DEADLINE = { at: Number.MAX_SAFE_INTEGER };
const UPSERT = 'mode: upsert, key: [id], order_by: version, delete_when: { column: op, equals: D }';
const contractOf = (write: string) => ({
  name: 'accounts.yml',
  text: `dataset: accounts
columns:
  - { name: id, type: long }
  - { name: version, type: int, required: true }
  - { name: email, type: string }
  - { name: balance, type: "decimal(12,2)" }
  - { name: op, type: string }
write: { ${write} }`,
});

type Change = { id: number; version: number; op: string };

function* changes(count: number, change: (n: number) => Change) {
  for (let n = 0; n < count; n++) yield change(n);
}

const hashOf = (id: number, version: number) => Math.imul(id + version, 0x9e3779b1) >>> 0;
const emailOf = (id: number, version: number) => `${hashOf(id, version).toString(36)}.${id}@example.com`;

/** Counts the bytes of the lake's objects, the staged files and the metadata too. */
function counted(objects: ObjectStore, traffic: { read: number; written: number }): ObjectStore {
  const count = (side: keyof typeof traffic, bucket: string, bytes: Uint8Array) => {
    if (bucket === 'lake') traffic[side] += bytes.length;
    return bytes;
  };
  return {
    ...objects,
    get: async (ref, range) => count('read', ref.bucket, await objects.get(ref, range)),
    put: (address, body) => objects.put(address, count('written', address.bucket, body)),
    upload(address) {
      const sink = objects.upload(address);
      return { ...sink, write: (bytes) => sink.write(count('written', address.bucket, bytes)) };
    },
  };
}

async function connect(folder: string) {
  const traffic = { read: 0, written: 0 };
  const disk = {
    objects: counted(diskObjects(folder), traffic),
    scratch: diskScratch(folder),
    clock: systemClock,
    ids: systemIds,
  };
  const ctx = { ...memoryContext(), ...disk };
  const path = join(folder, 'items.json');
  for (const write of existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : []) await ctx.items.write(write);
  const writes = (table: 'catalog' | 'ledger') => ctx.items.all(table).map((item) => ({ kind: 'put', table, item }));
  return { ctx, traffic, save: () => writeFileSync(path, JSON.stringify([...writes('catalog'), ...writes('ledger')])) };
}

type Stack = Awaited<ReturnType<typeof connect>>;

async function upload({ ctx }: Stack, key: string, rows: Iterable<Change>) {
  const lines = ['id,version,email,balance,op'];
  for (const { id, version, op } of rows) {
    lines.push(`${id},${version},${emailOf(id, version)},${(hashOf(id, version) % 1e7) / 100},${op}`);
  }
  await ctx.objects.put({ bucket: 'raw', key }, Buffer.from(lines.join('\n')));
}

async function load({ ctx }: Stack, keys: string[]) {
  for (const key of keys) {
    const info = (await ctx.objects.head({ bucket: 'raw', key }))!;
    await ingest(ctx, { ...info, eventTime: info.lastModified }, { deadline: NO_DEADLINE, lastReceive: false });
  }
  const bodies = ctx.queues
    .messages(ctx.settings.queues.wakeUp)
    .splice(0)
    .map(({ body }) => body);
  for (const outcome of await commitWakeUps(ctx, bodies, NO_DEADLINE, newColumnProblem)) assert.equal(outcome, 'done');
}

/** With no keys, it compacts. */
async function runStep({ folder, keys }: { folder: string; keys: string[] }) {
  const stack = await connect(folder);
  const start = process.cpuUsage();
  await (keys.length === 0 ? compactTable(stack.ctx, 'accounts', NO_DEADLINE) : load(stack, keys));
  stack.save();
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify({ seconds: (user + system) / 1e6, peakMb: peakMb(), ...stack.traffic }));
}

/** On Linux, maxRSS starts from the parent's. */
function peakMb() {
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS) / 1024;
}

function judge(figure: string, target: string, isMet: boolean) {
  console.log(`  ${figure} (target: ${target})${isMet ? '' : ': MISSED'}`);
  if (!isMet) process.exitCode = 1;
}

/** Gives what the step took, with its bytes as shares of the table before it. */
async function measure(label: string, folder: string, keys: string[]) {
  const describe = async () => describeTable((await connect(folder)).ctx, 'accounts');
  const before = await describe();
  const args = [...process.execArgv, process.argv[1], '--step', JSON.stringify({ folder, keys })];
  const { seconds, peakMb, read, written } = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  const [table, readMb, writtenMb] = [before.bytes, read, written].map((bytes) => `${(bytes / MB).toFixed(2)} MB`);
  console.log(`${label}, on ${table}: ${seconds.toFixed(2)} s of CPU, ${readMb} read, ${writtenMb} written`);
  judge(`Peak ${peakMb.toFixed(0)} MB`, `under ${TARGET_MB}`, peakMb < TARGET_MB);
  if (keys.length > 0) assert.equal((await describe()).snapshotCount, before.snapshotCount + 1);
  return { seconds, read: read / before.bytes, written: written / before.bytes };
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

const fileKey = (file: number) => `accounts/initial-${String(file).padStart(2, '0')}.csv`;

/** Loads ids from 0 on in equal files, and compacts them. */
async function fill(folder: string, write: string, files: number, rowsPerFile: number) {
  const stack = await connect(folder);
  await applyContract(stack.ctx, contractOf(write));
  for (let file = 0; file < files; file++) {
    await upload(
      stack,
      fileKey(file),
      changes(rowsPerFile, (n) => ({ id: file * rowsPerFile + n, version: 1, op: 'I' })),
    );
    await load(stack, [fileKey(file)]);
  }
  stack.save();
  await measure(`Compaction of ${files} files`, folder, []);
  const rows = files * rowsPerFile;
  return { stack, rows, expected: new Int8Array(Math.ceil(rows * 1.1)).fill(-1).fill(1, 0, rows) };
}

async function send(stack: Stack, expected: Int8Array, key: string, rows: () => Iterable<Change>) {
  await upload(stack, key, rows());
  for (const { id, version, op } of rows()) if (version >= expected[id]) expected[id] = op === 'D' ? -1 : version;
  return key;
}

/** The table is read in the columns that decide and then whole, and written once. The new files come on top. */
async function measureShared(label: string, folder: string, keys: string[], expected: Int8Array) {
  const { read, written } = await measure(label, folder, keys);
  judge(`${written.toFixed(2)} times the table written`, 'under 1.1', written < 1.1);
  judge(`${read.toFixed(2)} times the table read`, 'under 1.5', read < 1.5);
  await check(folder, expected);
}

async function sharedUpserts(folder: string) {
  const { stack, rows, expected } = await fill(folder, UPSERT, 4, scaled(190_000));
  const keys = [];
  for (let file = 0; file < 24; file++) {
    const own = () => changes(10, (n) => ({ id: ((file * 10 + n) * 7_654_321) % rows, version: 2, op: 'U' }));
    keys.push(await send(stack, expected, `accounts/upsert-${file}.csv`, own));
  }
  await measureShared('24 upserts of 10 rows in one commit', folder, keys, expected);
}

async function sharedCorrections(folder: string) {
  const rowsPerFile = scaled(40_000);
  const { stack, expected } = await fill(folder, 'resend: replace', 96, rowsPerFile);
  const keys = [];
  for (let file = 0; file < 96; file += 8) {
    const own = () => changes(rowsPerFile, (n) => ({ id: file * rowsPerFile + n, version: 2, op: 'U' }));
    keys.push(await send(stack, expected, fileKey(file), own));
  }
  await measureShared('12 corrections in one commit', folder, keys, expected);
}

/** Objects never change, so putting the items back gives each run the same table. */
async function scatteredKeys(folder: string) {
  const { stack, rows, expected } = await fill(folder, UPSERT, 50, scaled(200_000));
  const few = () => changes(1000, (n) => ({ id: (n * 7_654_321) % rows, version: 5, op: 'U' }));
  const key = await send(stack, expected, 'accounts/few.csv', few);
  const compacted = readFileSync(join(folder, 'items.json'));
  const upsert = async (deletes: string, isChecked: boolean) => {
    writeFileSync(join(folder, 'items.json'), compacted);
    const { ctx, save } = await connect(folder);
    await applyContract(ctx, contractOf(`${UPSERT}, deletes: ${deletes}`));
    save();
    const figures = await measure(`1,000 scattered keys, ${deletes}`, folder, [key]);
    if (isChecked) await check(folder, expected);
    return figures;
  };
  const ratios = [];
  for (let round = 0; round < Number(options.rounds); round++) {
    const masked = await upsert('merge_on_read', round === 0);
    judge(`${(masked.written * 100).toFixed(3)}% of the table written`, 'under 1%', masked.written < 0.01);
    ratios.push(masked.seconds / (await upsert('copy_on_write', round === 0)).seconds);
  }
  const median = ratios.sort((a, b) => a - b)[Math.floor(ratios.length / 2)];
  judge(`merge_on_read takes ${median.toFixed(2)} of the CPU, in the median round`, '0.2', median <= 0.2);

  // More keys than an upsert holds in memory. Some are new, some stale and some deleted.
  const many = () =>
    changes(rows / 10, (n) => ({ id: (n * 7_654_321) % expected.length, version: (n % 4) * 2, op: n % 7 ? 'U' : 'D' }));
  await measure(`${rows / 10} scattered keys, copy_on_write`, folder, [
    await send(stack, expected, 'accounts/many.csv', many),
  ]);
  await check(folder, expected);
}

const CASES = { shared: [sharedUpserts, sharedCorrections], scattered: [scatteredKeys] };

if (options.step) await runStep(JSON.parse(options.step));
else {
  for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) {
    assert.ok(name in CASES, `Name one of: ${Object.keys(CASES).join(', ')}`);
    for (const run of CASES[name]) {
      const folder = mkdtempSync(join(tmpdir(), 'lakegate-bench-'));
      await run(folder).finally(() => rmSync(folder, { recursive: true }));
    }
  }
}
