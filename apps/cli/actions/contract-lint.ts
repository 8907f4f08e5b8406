// `contract lint`: all that can be known of a folder of contracts without a stack.
import { stat } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { isDataKey, isIgnoredKey, sourceOfKey, baseFolderOf } from '../../../shared/contract/keys.js';
import { sourcesOf, type Contract, type Source } from '../../../shared/contract/model.js';
import { storedColumns } from '../../../shared/contract/protection.js';
import { readYaml } from '../../../shared/contract/yaml-file.js';
import { UsageError } from '../../../shared/core/errors.js';
import { groupBy } from '../../../shared/core/group-by.js';
import type { Report } from '../../../shared/core/report.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { convertFile, type Conversion, type ConvertOptions } from '../../../shared/ingest/convert.js';
import { nameRefusals } from '../../../shared/mirrors/refusals.js';
import { findOverlaps, type Overlap } from '../../../shared/operations/contracts/overlaps.js';
import { contractWarnings } from '../../../shared/operations/contracts/warnings.js';
import { conversionOf, underKey } from '../../../shared/runtime/conversion.js';
import { openLocalFile, pathFault } from '../../library/file-input.js';
import { EXIT, paint, print, printJson } from '../terminal/output.js';
import { checkBatch } from './check-batch.js';
import {
  filesBelow,
  isContractPath,
  noContracts,
  readContractFile,
  rivalOf,
  type LoadedContract,
} from './contract-files.js';
import type { OutputOptions } from './options.js';

export interface LintOptions extends OutputOptions {
  samples?: string;
}

interface Finding {
  code: string;
  file: string;
  line?: number;
  message: string;
}

interface Lint {
  contracts: number;
  samples: number;
  errors: Finding[];
  warnings: Finding[];
}

/** `name` is the path below its samples folder, with `/`. */
interface Sample {
  path: string;
  name: string;
}

interface PlacedSample {
  path: string;
  contract: Contract;
  key: string;
}

const SAMPLE_FOLDERS = ['samples', 'examples'];

export async function lint(path: string, { json, samples }: LintOptions): Promise<void> {
  const result = await lintContracts(path, samples);
  const { errors, warnings } = result;
  if (errors.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson({ ok: errors.length === 0, ...result });
  const format = (label: string, { file, line, message }: Finding): string =>
    `${label} ${harmless(`${file}${line === undefined ? '' : `, line ${line}`}: ${message}`)}`;
  const lines = [
    ...errors.map((error) => format(paint('red', 'Error:'), error)),
    ...warnings.map((warning) => format(paint('yellow', 'Warning:'), warning)),
  ];
  const checked = `${plural(result.contracts, 'contract')} and ${plural(result.samples, 'sample file')}`;
  print(
    lines.join('\n'),
    `Checked ${checked}: ${plural(errors.length, 'error')}, ${plural(warnings.length, 'warning')}.`,
  );
}

export async function lintContracts(root: string, samplesFolder?: string): Promise<Lint> {
  const isFolder = (await stat(root)).isDirectory();
  const below = isFolder ? await filesBelow(root) : [];
  const paths = isFolder ? below.filter(isContractPath).map((name) => join(root, name)) : [root];
  if (paths.length === 0) throw noContracts(root);
  const result: Lint = { contracts: paths.length, samples: 0, errors: [], warnings: [] };
  const files: LoadedContract[] = [];
  for (const path of paths) {
    const file = await orFindings(result, path, () => readContractFile(path));
    if (!file) continue;
    const { contract } = file;
    const rival = rivalOf(file, files);
    if (rival)
      result.errors.push({ code: 'duplicate_dataset', file: path, line: lineOf(file, ['dataset']), message: rival });
    else files.push(file);
    result.errors.push(
      ...findingsOf('invalid_contract', path, nameRefusals(storedColumns(contract), contract.publish)),
    );
    result.warnings.push(...findingsOf('setting', path, [...file.warnings, ...contractWarnings(contract)]));
  }
  const contracts = files.map(({ contract }) => contract);
  result.errors.push(...findOverlaps(contracts).map((overlap) => overlapFinding(overlap, files)));
  await checkSamples(result, contracts, await findSamples(root, below, samplesFolder));
  return result;
}

/** A mistake in one file does not keep the others from being checked. */
async function orFindings<T>(result: Lint, file: string, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (cause) {
    const error = pathFault(cause) ?? cause;
    if (!(error instanceof UsageError)) throw error;
    result.errors.push(...findingsOf(error.code, file, error.message.split('\n')));
    return undefined;
  }
}

/** A message may start with its file and line. */
function findingsOf(code: string, file: string, messages: string[]): Finding[] {
  return messages.map((message) => {
    const placed = message.startsWith(file) ? /^, line (\d+): (.*)/s.exec(message.slice(file.length)) : null;
    return placed ? { code, file, line: Number(placed[1]), message: placed[2] } : { code, file, message };
  });
}

function lineOf({ text }: LoadedContract, path: (string | number)[]): number {
  return readYaml(text).lineOf(path);
}

function overlapFinding({ first, second, key }: Overlap, files: LoadedContract[]): Finding {
  const [other, file] = [first, second].map(({ contract }) => files.find((each) => each.contract === contract)!);
  const at = sourcesOf(second.contract).indexOf(second.source);
  const line = Math.max(lineOf(file, ['sources', at, 'match']), lineOf(file, ['source', 'match']));
  const glob = ({ match }: Source): string => JSON.stringify(match);
  const message =
    other === file
      ? `The sources ${first.source.name} (${glob(first.source)}) and ${second.source.name} (${glob(second.source)}) overlap: ` +
        `a key such as ${key} would be quarantined. Narrow the match of one, or add to its ignore.`
      : `The source of ${second.contract.dataset} (${glob(second.source)}) overlaps that of ${first.contract.dataset} ` +
        `(${glob(first.source)} in ${other.name}): a key such as ${key} would be quarantined. Narrow the match of one, ` +
        'add to its ignore or, if the key is to feed both, set shared: true in both.';
  return { code: 'overlapping_sources', file: file.name, line, message };
}

async function findSamples(root: string, below: string[], samplesFolder: string | undefined): Promise<Sample[]> {
  const inside = below.flatMap((name) => {
    const steps = name.split(sep);
    const at = steps.slice(0, -1).findIndex((step) => SAMPLE_FOLDERS.includes(step));
    return at < 0 || isContractPath(name) ? [] : [{ path: join(root, name), name: steps.slice(at + 1).join('/') }];
  });
  if (samplesFolder === undefined) return inside;
  const named = (await filesBelow(samplesFolder))
    .filter((name) => !isContractPath(name))
    .map((name) => ({ path: join(samplesFolder, name), name: name.replaceAll(sep, '/') }));
  return [...new Map([...inside, ...named].map((sample) => [relative('.', sample.path), sample])).values()];
}

async function checkSamples(result: Lint, contracts: Contract[], samples: Sample[]): Promise<void> {
  const placed: PlacedSample[] = [];
  for (const sample of samples.filter(({ name }) => !isIgnoredKey(name))) {
    const places = placesOf(sample, contracts);
    if (places) placed.push(...places);
    else {
      const message =
        'No valid contract takes it. Put it in a folder named after its dataset, or at its key in the raw zone.';
      result.warnings.push({ code: 'unused_sample', file: sample.path, message });
    }
  }
  result.samples = new Set(placed.map(({ path }) => path)).size;
  const isPart = ({ contract, key }: PlacedSample): boolean => sourceOfKey(contract, key)?.batch !== undefined;
  const placeOf = (sample: PlacedSample): string => (isPart(sample) ? dirname(sample.path) : sample.path);
  for (const group of groupBy(placed, (sample) => `${sample.contract.dataset} ${placeOf(sample)}`).values()) {
    const [first] = group;
    const file = placeOf(first);
    const message = await orFindings(result, file, () => (isPart(first) ? batchFailure(group) : fileFailure(first)));
    if (message) result.errors.push({ code: 'sample_fails', file, ...message });
  }
}

/**
 * A sample in a dataset's folder has the key that `drop --dataset` would give it. Any other has its path as its key.
 * Undefined when it belongs to no contract, and empty when its contract ignores it.
 */
function placesOf({ path, name }: Sample, contracts: Contract[]): PlacedSample[] | undefined {
  const [folder, ...rest] = name.split('/');
  const owner = rest.length > 0 ? contracts.find(({ dataset }) => dataset === folder) : undefined;
  if (!owner) {
    const takers = contracts.filter((contract) => sourcesOf(contract).some((source) => isDataKey(source, name)));
    return takers.length > 0 ? takers.map((contract) => ({ path, contract, key: name })) : undefined;
  }
  const within = rest.join('/');
  const keys = [name, within, ...sourcesOf(owner).map((source) => baseFolderOf(source) + within)];
  const key = keys.find((each) => sourceOfKey(owner, each));
  if (key === undefined && sourcesOf(owner).some((source) => isIgnoredKey(keys.at(-1)!, source))) return [];
  return [{ path, contract: owner, key: key ?? name }];
}

type Failure = Pick<Finding, 'line' | 'message'> | undefined;

async function convert(path: string, how: ConvertOptions): Promise<Conversion> {
  return convertFile(await openLocalFile(path), how);
}

async function fileFailure({ path, contract, key }: PlacedSample): Promise<Failure> {
  if (!sourceOfKey(contract, key)) {
    const globs = sourcesOf(contract).map(({ match }) => match);
    return {
      message: `No single source of ${contract.dataset} (${globs.join(', ')}) takes it. Rename or move it, or change the match.`,
    };
  }
  const how = underKey(conversionOf(contract), key, true);
  return how.problem ? { message: how.problem.message } : failureOf((await convert(path, how)).report);
}

async function batchFailure(parts: PlacedSample[]): Promise<Failure> {
  return failureOf((await checkBatch(parts, true, conversionOf(parts[0].contract), convert)).report);
}

function failureOf({ verdict, dataset, problems }: Report): Failure {
  if (verdict === 'accepted') return undefined;
  const { line, member, column, message } = problems[0];
  const place = [member, column && `column ${column}`].filter(Boolean).join(', ');
  const more = problems.length > 1 ? ' "lakegate check" lists its other problems.' : '';
  return { line, message: `${dataset} would quarantine it. ${place && `In ${place}: `}${message}${more}` };
}
