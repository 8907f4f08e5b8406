// npm run bench -- --help
import { statSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { inputOf, plainShapeOf } from './inputs.js';
import { lakegate, measure, onPlainFile, pythonPeer, type Contender, type Result } from './measure.js';
import { peerReadsCsv, SHAPES, VARIANT_TARGET, type Shape } from './shapes.js';

const MAX_PEAK_MB = 256;
const MAX_SIZE_RATIO = 1.1;
/** Ten times the rows may cost a tenth more than ten times the CPU, which allows for noise. */
const MAX_GROWTH = 11;

const options = new Command('npm run bench --')
  .description('Times `lakegate check --out` beside DuckDB doing the same conversion.')
  .addOption(new Option('--shape <names...>', 'the shapes to run').choices(Object.keys(SHAPES)).default(['mixed']))
  .option('--all', 'every shape')
  .option('--scale', 'also ten times the rows (1 GB), once, for memory and linearity')
  .option('--large', 'only ten times the rows, for as many rounds as are asked')
  .option('--python', 'also polars and pyarrow, which are installed from conda-forge')
  .option('--rounds <count>', 'runs of each program', positiveInteger, 5)
  .option('--cli <file>', 'the build to measure', join(import.meta.dirname, '../../../dist/cli.js'))
  .option('--against <file>', "another build's cli.js, to run in the same rounds")
  .parse()
  .opts();

function positiveInteger(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

function megabytes(bytes: number) {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

function printLine(label: string, figures: string, value: number, target: number | undefined, unit: string) {
  const verdict =
    target === undefined ? 'no target' : `at most ${target}${unit}: ${value <= target ? 'met' : 'MISSED'}`;
  console.log(`  ${label.padEnd(14)}${figures.padEnd(44)}${verdict}`);
}

function printResults(shape: Shape, [peer, ours, ...others]: Result[]) {
  const hasTarget = shape.target !== undefined;
  const size = ours.bytes / peer.bytes;
  const cpu = `${ours.cpu.toFixed(2)} s, DuckDB ${peer.cpu.toFixed(2)} s: ${ours.ratio.toFixed(2)}x`;
  const peak = `${ours.peakMb.toFixed(0)} MB, DuckDB ${peer.peakMb.toFixed(0)} MB`;
  const output = `${megabytes(ours.bytes)}, DuckDB ${megabytes(peer.bytes)}: ${size.toFixed(2)}x`;
  printLine('CPU', cpu, ours.ratio, shape.target, 'x');
  printLine('peak memory', peak, ours.peakMb, hasTarget || shape.boundsMemory ? MAX_PEAK_MB : undefined, ' MB');
  printLine('output', output, size, hasTarget ? MAX_SIZE_RATIO : undefined, 'x');
  for (const { name, cpu, ratio, peakMb, bytes } of others) {
    const usage = `${cpu.toFixed(2)} s (${ratio.toFixed(2)}x DuckDB), peak ${peakMb.toFixed(0)} MB`;
    console.log(`  ${name.padEnd(14)}${usage}, output ${megabytes(bytes)}`);
  }
  if (!shape.copies || others.length === 0) return;
  const fastest = [peer, ...others].reduce((best, each) => (each.ratio < best.ratio ? each : best));
  const lead = ours.ratio / fastest.ratio;
  printLine('fastest peer', `${fastest.name}: ${lead.toFixed(2)}x`, lead, 1, 'x');
}

async function runShape(name: string, shape: Shape, contenders: Contender[], rounds: number) {
  const { inputBytes, results } = await measure(
    shape,
    shape.variant ? [contenders[0], onPlainFile(contenders[0])] : contenders,
    rounds,
  );
  const note = peerReadsCsv(shape) ? ' (DuckDB reads the same rows as plain CSV)' : '';
  console.log(`\n${name}: ${shape.rows.toLocaleString('en')} rows, ${megabytes(inputBytes)} of ${shape.format}${note}`);
  printResults(shape, results);
  if (shape.variant) {
    const plainBytes = statSync(await inputOf(plainShapeOf(shape))).size;
    const ratio = results[1].cpu / inputBytes / (results[2].cpu / plainBytes);
    printLine('CPU a byte', `${ratio.toFixed(2)}x plain CSV's`, ratio, VARIANT_TARGET, 'x');
  }
  return results[1];
}

const contenders = [lakegate('lakegate', options.cli)];
if (options.python) contenders.push(pythonPeer('polars'), pythonPeer('pyarrow'));
if (options.against) contenders.push(lakegate('other build', options.against));

console.log(`${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}
Medians of ${options.rounds} interleaved rounds. CPU is user and system time of all threads of a whole process, so Node's
start-up and the loading of each library count on both sides (see --shape start-up). At ten times the rows, the peers'
start-up is left out, and Lakegate's is not. DuckDB has one thread, is given the schema and writes Snappy.
Output sizes leave out the lineage columns. The rows written are checked against DuckDB's.`);

for (const name of options.all ? Object.keys(SHAPES) : options.shape) {
  const shape = SHAPES[name];
  const tenfold = { ...shape, rows: shape.rows * 10, copies: 10, target: shape.largeTarget ?? shape.target };
  if (options.large) {
    await runShape(`${name}, ten times over`, tenfold, contenders, options.rounds);
    continue;
  }
  const small = await runShape(name, shape, contenders, options.rounds);
  if (!options.scale || (shape.target === undefined && !shape.boundsMemory)) continue;
  const large = await runShape(`${name}, ten times over`, tenfold, contenders, 1);
  const growth = large.cpu / small.cpu;
  printLine('growth', `${growth.toFixed(1)}x the CPU for 10x the rows`, growth, MAX_GROWTH, 'x');
}
