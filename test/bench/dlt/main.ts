// npm run bench:dlt -- --help
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { wholeNumber } from '../../../apps/cli/commands/options.js';
import { plural } from '../../../shared/core/wording.js';
import { peerEnvironment } from '../../interop/peers/environments.js';
import { conversionSql, describeOutput, query } from '../convert/duckdb.js';
import { BENCH_DIR, columnsOf, inputOf } from '../convert/inputs.js';
import { SHAPES, type Shape } from '../convert/shapes.js';
import { runDlt, runLakegate, type Job, type Run } from './contenders.js';

const options = new Command('npm run bench:dlt --')
  .description('Loads the same CSV files into an Iceberg table with the local pipeline and with dlt.')
  .addOption(new Option('--only <job>', 'run one of the two jobs').choices(['large', 'small']))
  .option('--rows <count>', 'rows in the large file', wholeNumber(1), SHAPES.mixed.rows)
  .option('--files <count>', 'how many small files', wholeNumber(1), 1000)
  .option('--rows-per-file <count>', 'rows in each small file', wholeNumber(1), 100)
  .parse()
  .opts();

const python = join(await peerEnvironment('dlt'), 'bin/python');
const CONTENDERS = { Lakegate: runLakegate, dlt: (job: Job) => runDlt(python, job) };

/** Runs each contender once, and throws unless its table holds the rows that DuckDB reads from the source. */
async function compare(shape: Shape, files: number) {
  const [source, columns] = [await inputOf(shape), columnsOf(shape)];
  const root = mkdtempSync(join(BENCH_DIR, 'run-'));
  const folder = (name: string) => mkdirSync(join(root, name), { recursive: true })!;
  try {
    const [input, reference] = [folder('input'), folder('reference')];
    split(source, files, input);
    await query(conversionSql(shape, source, columns, reference));
    const expected = (await describeOutput(reference, columns)).digest;
    const size = `${plural(shape.rows, 'row')}, ${(statSync(source).size / 1e6).toFixed(1)} MB`;
    console.log(`\n${plural(files, 'file')}: ${size}, load ${loadavg()[0].toFixed(1)}`);
    const runs: Run[] = [];
    for (const [name, run] of Object.entries(CONTENDERS)) {
      const out = folder(`${name}-table`);
      runs.push(await run({ shape, input, home: folder(name), out }));
      const { digest } = await describeOutput(out, columns);
      if (digest !== expected) throw new Error(`${name}'s table holds ${digest}, but the input has ${expected}.`);
    }
    printRuns(runs[0], runs[1]);
    console.log(`  Both tables hold the input's ${expected}.`);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** No value in the orders has a line break, so a line is a row. */
function split(source: string, files: number, folder: string) {
  if (files === 1) return copyFileSync(source, join(folder, 'orders.csv'));
  const [header, ...lines] = readFileSync(source, 'utf8').split(/(?<=\n)/);
  const rows = lines.length / files;
  for (let file = 0; file < files; file++) {
    writeFileSync(join(folder, `orders-${file}.csv`), header + lines.slice(file * rows, (file + 1) * rows).join(''));
  }
}

function totalsOf({ seconds, processes }: Run) {
  const sum = (key: 'cpu' | 'peakMb') => processes.reduce((total, usage) => total + usage[key], 0);
  return [seconds, sum('cpu'), sum('peakMb')];
}

function printRuns(ours: Run, peer: Run) {
  const line = (label: string, cells: string[]) =>
    console.log(`  ${label.padEnd(16)}${cells.map((cell) => cell.padStart(10)).join('')}`);
  const cellsOf = (run: Run) => {
    const [seconds, cpu, peakMb] = totalsOf(run);
    return [seconds.toFixed(1), cpu.toFixed(1), peakMb.toFixed(0), String(run.commits)];
  };
  const ratios = totalsOf(ours).map((total, at) => `${(total / totalsOf(peer)[at]).toFixed(2)}x`);
  line('', ['Wall, s', 'CPU, s', 'Peak, MB', 'Commits']);
  line('Lakegate', cellsOf(ours));
  for (const { name, cpu, peakMb } of ours.processes) line(`  ${name}`, ['', cpu.toFixed(1), peakMb.toFixed(0)]);
  line('dlt', cellsOf(peer));
  line('Lakegate / dlt', ratios);
}

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}
One run of each, from an empty folder, start-up included. CPU and peak memory are summed over a side's processes.
Lakegate is \`dev\` and \`drop --wait\`. It uploads each file to emulators of S3, SQS and DynamoDB, hashes it, checks its
contract, adds lineage columns, records it in the ledger, and commits as files arrive.
dlt reads a local folder with read_csv_duckdb into Arrow, with the types given, and makes one commit to a local folder.
It checks only types, and keeps no record of each file. Both write Snappy, and may use every core.`);

if (options.only !== 'small') await compare({ ...SHAPES.mixed, rows: options.rows }, 1);
if (options.only !== 'large') {
  // Among many small files, a few would exceed the share of empty amounts by chance.
  const moreRules = { amount: { max_null_share: undefined } };
  await compare({ ...SHAPES.mixed, rows: options.files * options.rowsPerFile, moreRules }, options.files);
}
