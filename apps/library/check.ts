import { sep } from 'node:path';
import { sourceOfKey, keyProblem, columnFacts, factsOf } from '../../shared/contract/keys.js';
import { sourcesOf, contractFor, type Contract as ParsedContract, type Source } from '../../shared/contract/model.js';
import { parseContract } from '../../shared/contract/parse.js';
import { UsageError } from '../../shared/core/errors.js';
import { HASH_KEY } from '../../shared/core/keyed-hash.js';
import type { ByteSink } from '../../shared/core/ports/bytes.js';
import { quarantineReport, type Report, type Problem } from '../../shared/core/report.js';
import { createTable } from '../../shared/iceberg/evolution/evolve.js';
import { layoutOf } from '../../shared/iceberg/metadata.js';
import { convertFile, type ConvertOptions } from '../../shared/ingest/convert.js';
import { decrypting } from '../../shared/readers/containers/pgp.js';
import type { Decryption } from '../../shared/readers/records.js';
import { limitsFromEnvironment } from '../../shared/runtime/limits.js';
import { diskScratch } from '../../shared/runtime/scratch.js';
import { STAND_IN_KEY } from '../../shared/validation/personal/hashing.js';
import type { Contract } from './contract.js';
import { openInput, type FileInput } from './file-input.js';

/** The `_delivery_id` of rows that are only checked, and so have no delivery. */
const DELIVERY_ID = 'check';

/** The Parquet is made even when nobody keeps it, because a file that touches too many partitions is quarantined. */
const NOWHERE: ByteSink = { write: async () => {}, close: async () => {}, abort: async () => {} };

/** Runs the production validator with no stack, as `lakegate check` does. A bad file is a verdict, not an error. */
export async function checkFile(
  file: FileInput,
  { text, name }: Contract,
  options: { key?: string; secrets?: Record<string, string> } = {},
): Promise<Report> {
  const source = await openInput(file);
  const secrets = new Map(Object.entries(options.secrets ?? {}));
  const { problem, ...keyed } = underKey(
    {
      ...conversionOf(parseContract(text, name)),
      hashKey: secrets.get(HASH_KEY) ?? STAND_IN_KEY,
      secrets: { get: (secret) => Promise.resolve(secrets.get(secret)) },
    },
    options.key ?? (typeof file === 'string' ? file : file.name),
    options.key !== undefined,
  );
  return problem ? quarantineReport(source.name, problem) : (await convertFile(source, keyed)).report;
}

/**
 * How a file with this key is converted. When the key was not given and is only the file's path, the file need not be
 * where a vendor would put it, and need not have a date in its name unless a column takes it.
 * @internal
 */
export function underKey(
  conversion: ConvertOptions & Pick<Decryption, 'secrets'>,
  path: string,
  isGiven: boolean,
): ConvertOptions & { source: Source; problem?: Problem } {
  const { contract } = conversion;
  const key = isGiven ? path : path.replaceAll(sep, '/');
  const steps = key.split('/');
  const tails = isGiven ? [key] : steps.map((_, first) => steps.slice(first).join('/'));
  const source =
    tails.map((tail) => sourceOfKey(contract, tail)).find(Boolean) ?? (contract.sources ? undefined : contract.source);
  if (!source) {
    const globs = sourcesOf(contract)
      .map(({ match }) => match)
      .join(', ');
    throw new UsageError(
      'key_not_matched',
      `${key} matches no single source of the contract (${globs}). Give the key that it would have in the raw zone, with --key.`,
    );
  }
  const needsDate = contract.columns.some(({ from }) => from === 'business_date');
  const lacking = keyProblem(
    isGiven ? source : { ...source, businessDate: needsDate ? source.businessDate : undefined, batch: undefined },
    key,
  );
  const problem =
    lacking &&
    (isGiven ? lacking : { ...lacking, message: `${lacking.message} To check it under another key, give --key.` });
  const facts = columnFacts(factsOf(source, key), key, Date.now());
  return {
    ...conversion,
    ...decrypting(source.decrypt, conversion),
    member: source.member,
    contract: contractFor(contract, source),
    facts,
    source,
    problem,
  };
}

/** @internal */
export function conversionOf(
  contract: ParsedContract,
  folder?: Pick<ConvertOptions, 'openFile' | 'openRejects'>,
): ConvertOptions {
  return {
    contract,
    layout: layoutOf(createTable(contract, { location: 's3://check/table', uuid: DELIVERY_ID, now: 0 })),
    deliveryId: DELIVERY_ID,
    hashKey: STAND_IN_KEY,
    limits: limitsFromEnvironment(),
    scratch: diskScratch(),
    openFile: folder?.openFile ?? (() => ({ location: '', sink: NOWHERE })),
    openRejects: folder?.openRejects,
  };
}
