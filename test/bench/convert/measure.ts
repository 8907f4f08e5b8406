import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { peerEnvironment } from '../../interop/peers/environments.js';
import { conversionSql, describeOutput } from './duckdb.js';
import { BENCH_DIR, columnsOf, contractOf, inputOf, plainShapeOf } from './inputs.js';
import { peerReadsCsv, type Shape } from './shapes.js';

interface Job {
  shape: Shape;
  input: string;
  contract: string;
  out: string;
}

export interface Contender {
  name: string;
  /** A process that converts the input into `out` and reports its usage on descriptor 3, or undefined if it cannot. */
  command(job: Job): Promise<string[] | undefined>;
}

interface Usage {
  cpu: number;
  peakMb: number;
}

export interface Result extends Usage {
  name: string;
  /** The median, over the rounds, of its CPU time divided by DuckDB's in the same round. */
  ratio: number;
  bytes: number;
}

const NODE = [process.execPath, '--require', join(import.meta.dirname, 'report-usage.cjs')];

/** Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS would add the same cost to both sides, and blur the ratio. */
const ENVIRONMENT = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, POLARS_MAX_THREADS: '1' };

export function lakegate(name: string, cli: string): Contender {
  return {
    name,
    command: async ({ input, contract, out }) => [...NODE, cli, 'check', input, '--contract', contract, '--out', out],
  };
}

/** The contender on a variant's plain file, with the plain contract. */
export function onPlainFile({ command }: Contender): Contender {
  return {
    name: 'plain CSV',
    async command(job) {
      const [shape, contract] = [plainShapeOf(job.shape), `${job.contract}.plain.yaml`];
      writeFileSync(contract, contractOf(shape));
      return command({ ...job, shape, contract, input: await inputOf(shape) });
    },
  };
}

const duckdb: Contender = {
  name: 'DuckDB',
  async command({ shape, input, out }) {
    const path = peerReadsCsv(shape) ? await inputOf({ ...plainShapeOf(shape), format: 'csv' }) : input;
    return [...NODE, join(import.meta.dirname, 'run-duckdb.js'), conversionSql(shape, path, columnsOf(shape), out)];
  },
};

/** Only for CSV, gzipped or not, into one file. */
export function pythonPeer(name: 'polars' | 'pyarrow'): Contender {
  return {
    name,
    async command({ shape, input, out }) {
      if (!shape.format.startsWith('csv') || shape.partitionByDay || shape.variant) return undefined;
      const python = join(await peerEnvironment('delta'), 'bin/python');
      const columns = JSON.stringify(columnsOf(shape).map((column) => [column.name, column.type]));
      return [python, join(import.meta.dirname, 'run_python_peer.py'), name, input, out, columns];
    },
  };
}

/** Runs DuckDB and the others in turn, `rounds` times, and throws unless all wrote the same rows. DuckDB's is first. */
export async function measure(shape: Shape, others: Contender[], rounds: number) {
  const input = await inputOf(shape);
  const folder = mkdtempSync(join(BENCH_DIR, 'run-'));
  try {
    const contract = join(folder, 'contract.yaml');
    writeFileSync(contract, contractOf(shape));
    const entries = [];
    for (const { name, command } of [duckdb, ...others]) {
      const out = join(folder, name);
      const words = await command({ shape, input, contract, out });
      if (words) entries.push({ name, out, words, usages: [] as Usage[] });
    }
    for (let round = 0; round < rounds; round++) {
      for (const { words, out, usages } of round % 2 ? entries.toReversed() : entries)
        usages.push(run(words, out, shape));
    }
    return { inputBytes: statSync(input).size, results: await summarise(shape, entries) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function run([program, ...words]: string[], out: string, { copies }: Shape): Usage {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out);
  const { status, output } = spawnSync(program, words, {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
    env: ENVIRONMENT,
  });
  if (status !== 0) throw new Error(`The run for ${out} failed:\n${output?.[1]}${output?.[2]}`);
  const { cpu, startUp, peakMb } = JSON.parse(output[3] ?? '');
  return { cpu: copies ? cpu - startUp : cpu, peakMb };
}

async function summarise(shape: Shape, entries: { name: string; out: string; usages: Usage[] }[]) {
  const results: Result[] = [];
  let expected: string | undefined;
  for (const { name, out, usages } of entries) {
    const { digest, bytes } = await describeOutput(out, columnsOf(shape));
    expected ??= digest;
    if (digest !== expected) throw new Error(`${name} wrote ${digest}, but DuckDB wrote ${expected}.`);
    const ratio = median(usages.map(({ cpu }, round) => cpu / entries[0].usages[round].cpu));
    const [cpu, peakMb] = [median(usages.map(({ cpu }) => cpu)), median(usages.map(({ peakMb }) => peakMb))];
    results.push({ name, ratio, cpu, peakMb, bytes });
  }
  return results;
}

function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
