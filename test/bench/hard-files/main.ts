// Files whose shape, and not their size, is the cost. Each is converted by a built program in a process of its own.
// Usage: npm run bench:hard-files [-- --only scratch|rejects|workbook --scale 0.1]
import { spawnSync } from 'node:child_process';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { parseArgs } from 'node:util';
import { addressOf } from '../../../shared/core/location.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { dropFile } from '../../../shared/operations/deliveries/drop.js';
import { readRejectedRows } from '../../../shared/operations/evidence/rejected-rows.js';
import { CLI } from '../../support/cli.js';
import { startTestStack } from '../../support/stack.js';
import { columnsOf, inputOf } from '../convert/inputs.js';
import { SHAPES } from '../convert/shapes.js';
import { validateNext } from '../stack/handler.js';
import { badCsvOf, csvOf, FOLDER, SHEET_COLUMNS, workbookOf } from './inputs.js';

const { values: options } = parseArgs({
  options: { only: { type: 'string' }, scale: { type: 'string', default: '1' } },
});
const scaled = (count: number) => Math.ceil(count * Number(options.scale));

function against(value: number, target: number, digits = 2) {
  if (value > target) process.exitCode = 1;
  return `${value.toFixed(digits)} (target ${target}${value > target ? ': missed' : ''})`;
}

/** Throws unless the file is accepted with all its rows. */
function check(file: string, rows: number, contract: object) {
  const path = join(FOLDER, 'contract.yaml');
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(path, JSON.stringify({ dataset: 'hard', ...contract }));
  const preloads = ['../convert/report-usage.cjs', 'report-scratch.cjs'].map((name) => join(import.meta.dirname, name));
  const words = [...preloads.flatMap((name) => ['--require', name]), CLI, 'check', file, '--contract', path, '--json'];
  const { status, output } = spawnSync(process.execPath, words, { stdio: Array(5).fill('pipe'), encoding: 'utf8' });
  if (status !== 0 || JSON.parse(output[1]!).rows_accepted !== rows) throw new Error(`${file}: ${output.join('')}`);
  return { ...JSON.parse(output[3]!), scratchBytes: Number(output[4]) };
}

async function scratch() {
  console.log('Scratch bytes for each byte of a partitioned CSV');
  const measure = (label: string, file: string, rows: number, columns: object[], partition: string) => {
    const { scratchBytes, cpu, peakMb } = check(file, rows, { columns, write: { partition_by: [partition] } });
    const { size } = statSync(file);
    const usage = `${(size / 1e6).toFixed(0)} MB in, ${cpu.toFixed(1)} s of CPU, peak ${peakMb.toFixed(0)} MB`;
    console.log(`  ${label.padEnd(36)} ${against(scratchBytes / size, 1)}  ${usage}`);
  };
  for (const [label, name, partition, unique] of [
    ['mixed', 'mixed', 'day(order_ts)'],
    ['numeric', 'numeric', 'bucket(30, device)'],
    ['text, with unique UUIDs', 'text', 'country', 'review_id'],
    ['200 columns, 1,000 partitions', 'wide', 'bucket(1000, customer_id)'],
  ]) {
    const shape = { ...SHAPES[name], rows: scaled(SHAPES[name].rows) };
    const columns = columnsOf(shape).map(({ name, type }) => ({ name, type, unique: name === unique }));
    measure(label, await inputOf(shape), shape.rows, columns, partition);
  }
  const [day, value] = ['hash(i) % 30 AS day', 'hash(i, 1) % 100 / 10 AS value'];
  const columns = [
    { name: 'day', type: 'long' },
    { name: 'value', type: 'double' },
  ];
  const [short, keyed] = [scaled(15e6), scaled(6e6)];
  measure('two short numbers', await csvOf('short', short, `${day}, ${value}`), short, columns, 'day');
  // The ids are in no order, and have the nine digits that 10 GB of such rows would need.
  const file = await csvOf('keyed', keyed, `${day}, ${value}, 100000000 + i * 387420489 % 800000000 AS id`);
  measure('the same, with a unique id', file, keyed, [...columns, { name: 'id', type: 'long', unique: true }], 'day');
}

async function rejects() {
  console.log('The validate function, on a CSV in which every cell is bad');
  for (const [width, cellLength] of [
    [20, 1],
    [2000, 2],
  ]) {
    const names = Array.from({ length: width }, (_, at) => `measure_${at}`);
    const { rows, text } = badCsvOf(names, scaled(11e6), cellLength);
    const stack = await startTestStack({ pollers: false });
    try {
      const { context: ctx } = stack;
      const contract = { dataset: 'hard', columns: names.map((name) => ({ name, type: 'long' })) };
      await applyContract(ctx, { name: 'hard.yaml', text: JSON.stringify(contract) });
      await dropFile(ctx, 'hard/bad.csv', Readable.from([Buffer.from(text)]));
      const { cpu, peakMb } = await validateNext(stack);
      const [delivery] = await listDeliveries(ctx, { states: ['quarantined'] });
      let kept = 0;
      for await (const { reasons } of readRejectedRows(ctx, delivery)) kept += reasons.length;
      if (kept !== rows * width) throw new Error(`${kept} of ${rows * width} bad cells were kept.`);
      const { size } = (await ctx.objects.head(addressOf(delivery.rejectedRows!)))!;
      console.log(`  ${width} columns, ${(text.length / 1e6).toFixed(0)} MB: ${cpu.toFixed(1)} s of CPU`);
      console.log(`    stored bytes a byte ${against(size / text.length, 5)}, peak MB ${against(peakMb, 256, 0)}`);
    } finally {
      await stack.dispose();
    }
  }
}

async function workbook() {
  const rows = scaled(1e6);
  const contract = { columns: SHEET_COLUMNS.map((name) => ({ name, type: 'string' })) };
  console.log(`A workbook of ${rows} rows, with three shared strings of its own in each`);
  const files = [await workbookOf(rows, false), await workbookOf(rows, true)];
  const [ordered, shuffled] = files.map((file) => check(file, rows, contract));
  for (const [label, { cpu, peakMb }] of Object.entries({ ordered, shuffled }))
    console.log(`  ${label.padEnd(9)} ${cpu.toFixed(1)} s of CPU, peak ${peakMb.toFixed(0)} MB`);
  console.log(`  CPU ratio ${against(shuffled.cpu / ordered.cpu, 2)}`);
}

for (const run of [scratch, rejects, workbook]) if ((options.only ?? run.name) === run.name) await run();
