// How a file is converted when it has no delivery and no table: by `check`, the library and the console's preview.
import { sep } from 'node:path';
import { sourceOfKey, keyProblem, columnFacts, factsOf } from '../contract/keys.js';
import { sourcesOf, contractFor, type Contract, type Source } from '../contract/model.js';
import { UsageError } from '../core/errors.js';
import type { ByteSink } from '../core/ports/bytes.js';
import type { Problem } from '../core/report.js';
import { createTable } from '../iceberg/evolution/evolve.js';
import { layoutOf } from '../iceberg/metadata.js';
import type { ConvertOptions } from '../ingest/convert.js';
import { decrypting } from '../readers/containers/pgp.js';
import type { Decryption } from '../readers/records.js';
import { STAND_IN_KEY } from '../validation/personal/hashing.js';
import { limitsFromEnvironment } from './limits.js';
import { diskScratch } from './scratch.js';

/** The `_delivery_id` of rows that are only checked, and so have no delivery. */
const DELIVERY_ID = 'check';

/** The Parquet is made even when nobody keeps it, because a file that touches too many partitions is quarantined. */
const NOWHERE: ByteSink = { write: async () => {}, close: async () => {}, abort: async () => {} };

/**
 * How a file with this key is converted. When the key was not given and is only the file's path, the file need not be
 * where a vendor would put it, and need not have a date in its name unless a column takes it.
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

export function conversionOf(
  contract: Contract,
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
