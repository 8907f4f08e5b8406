import type { ColumnType } from '../core/column-type.js';
import type { FormatOptions, Position } from '../core/format-options.js';
import type { Transform } from '../core/layout.js';
import type { Spelling } from './spelling.js';

export interface ContractColumn extends Spelling {
  name: string;
  type: ColumnType;
  description?: string;
  required: boolean;
  unique: boolean;
  mayBeAbsent: boolean;
  /** Other spellings of the header or key. */
  aliases: string[];
  /** The column's earlier name in the table. Files may still use it. */
  renamedFrom?: string;
  /** Keys that lead into nested JSON. */
  path?: string[];
  /** Paths, of which the first with a value counts. */
  firstOf?: string[][];
  position?: Position;
  /** `fields.NAME`, `business_date`, `source`, `key`, `member`, `sheet` or `arrived_at`. The file is not read for it. */
  from?: string;
  /** Bounds and choices keep the contract's own spelling, so that no digit passes through a float. */
  min?: string;
  max?: string;
  oneOf?: string[];
  pattern?: string;
  maxNullShare?: number;
  /** `type` and the rules are those of the plain value. `storedColumns` says what the table has. */
  protect?: 'hash' | 'omit';
}

export interface PartitionTerm {
  column: string;
  transform: Transform;
}

type WriteMode = 'append' | 'replace_date' | 'replace_partitions' | 'replace_table' | 'upsert';

export interface WriteRules {
  mode: WriteMode;
  /** In append and replace_partitions, what new bytes under a loaded key mean. Undefined quarantines such a file. */
  resend?: 'replace' | 'append';
  partitionBy: PartitionTerm[];
  /** Empty unless the mode is upsert. Key columns are always required. */
  key: string[];
  /** Every row of a file must have a value here, although the table's column may be optional. */
  orderBy?: string;
  deleteWhen?: { column: string; equals: string };
  /** Names of fields, or `source`. A delivery replaces only those that have the same values for them. */
  scope?: string[];
  /** How single rows leave a data file. Undefined is `copy_on_write`. */
  deletes?: 'copy_on_write' | 'merge_on_read';
}

/** How to tell that all the parts of a batch have come. With none of the first three, by quiet time alone. */
export interface BatchRule {
  complete?: string;
  manifest?: string;
  count?: string;
  /** The steps to the names in a JSON manifest. `*` is every item. */
  files?: string[];
  settleMs: number;
  overdueMs: number;
  earlierParts?: 'keep' | 'drop';
}

export interface Source {
  name?: string;
  match: string;
  ignore: string[];
  businessDate?: string;
  fields?: string[];
  batch?: BatchRule;
  /** The contract's format with this source's keys laid over it. */
  format?: FormatOptions;
  member?: string;
  shared?: boolean;
  full?: boolean;
  /** The names of secrets. */
  decrypt?: { pgpKey: string; signedBy?: string };
}

export type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun';

/** The contract as a file sees it: without the columns that have `from`. */
export function withoutFacts(contract: Contract): Contract {
  return { ...contract, columns: contract.columns.filter(({ from }) => from === undefined) };
}

/** A dataset's contract, checked, with every default filled in. */
export interface Contract {
  dataset: string;
  description?: string;
  owner?: string;
  /** The first of its sources. Use `sourcesOf`. */
  source: Source;
  /** Only when there are several. */
  sources?: Source[];
  format: FormatOptions;
  columns: ContractColumn[];
  newColumns: 'quarantine' | 'ignore' | 'add';
  checks: { minRows: number; maxRejectedShare: number; maxRowCountChange?: number };
  write: WriteRules;
  publish: ('glue' | 'delta' | 'hudi' | 's3tables')[];
  expect?: {
    days: Weekday[];
    by: string;
    timezone: string;
    except: string[];
    lagDays?: number;
    each?: Record<string, string[]>;
    files?: number;
  };
  /** `unbrokenMs` is absent unless the file sets it, so that a contract of release 1 keeps its hash. */
  retention: { snapshotsMs: number; unbrokenMs?: number };
}

/** Its readers take whole Parquet files, and find their columns by name. They know neither field ids nor delete files. */
export function readsByName(mirror: Contract['publish'][number]): boolean {
  return mirror === 'delta' || mirror === 'hudi';
}

/** Why the contract's mirrors cannot have `subject`, which is merge_on_read or some delete files. Undefined if they can. */
export function deletesRefusal(
  subject: string,
  { dataset, publish }: Pick<Contract, 'dataset' | 'publish'>,
): string | undefined {
  const mirrors = publish.filter(readsByName).join(' and ');
  if (!mirrors) return undefined;
  return (
    `${subject} cannot be published to ${mirrors}, whose readers would still see the deleted rows. Take ${mirrors} out ` +
    `of publish. To have ${mirrors}, use write.deletes: copy_on_write, and first fold in any delete files with ` +
    `"lakegate table compact ${dataset}".`
  );
}

export function sourcesOf({ source, sources }: Pick<Contract, 'source' | 'sources'>): Source[] {
  return sources ?? [source];
}

/** The contract that one source's files are read by. */
export function contractFor(contract: Contract, source: Source | undefined): Contract {
  return { ...contract, format: source?.format ?? contract.format };
}
