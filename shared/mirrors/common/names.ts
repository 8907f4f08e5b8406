// What a table is called in Glue and in S3 Tables, whose engines take only letters, digits and _.
import type { Contract } from '../../contract/model.js';
import { digest } from '../../core/digest.js';
import { UsageError } from '../../core/errors.js';
import { TABLE_FORMATS } from '../../core/ports/glue.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { readRecord, TITLES, type Step } from './records.js';

const CATALOGS = ['glue', 's3tables'] as const;

type Catalog = (typeof CATALOGS)[number];

function plainName(dataset: string, catalog: Catalog): string {
  const name = dataset.replaceAll('-', '_');
  // In S3 Tables a name must also end with a letter or a digit.
  return catalog === 's3tables' ? name.replace(/_+$/, '') : name;
}

/** The other datasets whose names come to the same. */
async function namesakesOf(ctx: Context, dataset: string, catalog: Catalog): Promise<string[]> {
  const others = (await listDatasets(ctx)).map(({ name }) => name).filter((name) => name !== dataset);
  return others.filter((other) => plainName(other, catalog) === plainName(dataset, catalog));
}

/**
 * The name for a table that has none in this catalog yet. Its mirror's steps then carry it, so it never changes. A name
 * that must be respelt gives way to any other dataset or entry, by taking a suffix.
 */
export async function chooseName(ctx: Context, dataset: string, catalog: Catalog): Promise<string> {
  const plain = plainName(dataset, catalog);
  if (plain === dataset) return plain;
  const isTaken = (await namesakesOf(ctx, dataset, catalog)).length > 0 || (await hasEntry(ctx, plain, catalog));
  return isTaken ? `${plain}_${digest(dataset).slice(0, 6)}` : plain;
}

async function hasEntry({ glue, tableBucket }: Context, table: string, catalog: Catalog): Promise<boolean> {
  if (catalog === 's3tables') return (await tableBucket?.get(table)) !== undefined;
  return (await Promise.all(TABLE_FORMATS.map(async (format) => glue?.get({ format, table })))).some(Boolean);
}

/** Undefined until its mirror has agreed on one. */
export async function recordedName(ctx: Context, dataset: string, catalog: Catalog): Promise<Step['name']> {
  const { head, pending } = await readRecord(ctx, dataset, catalog);
  return pending?.name ?? head?.name;
}

/** For a restart, which writes over whatever has that name, and so must not take another dataset's. */
export async function nameToTakeOver(ctx: Context, dataset: string, catalog: Catalog): Promise<string> {
  const [refusal] = await takenNameRefusals(ctx, dataset, catalog);
  if (refusal) throw new UsageError('name_taken', refusal);
  return (await recordedName(ctx, dataset, catalog)) ?? chooseName(ctx, dataset, catalog);
}

async function takenNameRefusals(ctx: Context, dataset: string, catalog: Catalog): Promise<string[]> {
  for (const other of await namesakesOf(ctx, dataset, catalog)) {
    if ((await recordedName(ctx, other, catalog)) !== dataset) continue;
    return [
      `In ${TITLES[catalog]}, ${dataset} is already the name of the dataset ${other}. Give this dataset another name, ` +
        `or take ${catalog} out of publish.`,
    ];
  }
  return [];
}

/** What `contract apply` says of the catalogs that a contract publishes to. */
export async function catalogFindings(
  ctx: Context,
  { dataset, publish }: Contract,
): Promise<{ refusals: string[]; warnings: string[] }> {
  const refusals: string[] = [];
  const warnings: string[] = [];
  for (const catalog of CATALOGS.filter((each) => publish.includes(each))) {
    refusals.push(...(await takenNameRefusals(ctx, dataset, catalog)));
    if (plainName(dataset, catalog) === dataset) continue;
    const name = (await recordedName(ctx, dataset, catalog)) ?? (await chooseName(ctx, dataset, catalog));
    const cause = dataset.includes('-') ? 'its engines take no hyphen' : 'a name there cannot end with _';
    warnings.push(`In ${TITLES[catalog]} the table is named ${name}, since ${cause}.`);
  }
  if (publish.includes('s3tables') && !ctx.tableBucket) {
    warnings.push(
      'This stack has no table bucket, so nothing is copied to S3 Tables. A deployed stack gets one with the parameter tableBucket: create.',
    );
  }
  return { refusals, warnings };
}
