// Keeps a table's columns and files such that its mirrors' readers cannot misread a file.
import { readsByName, type Contract } from '../contract/model.js';
import { formatColumnType, isNestedType, type Field, type NestedField } from '../core/column-type.js';
import { mapConcurrent } from '../core/concurrent.js';
import { statsFor, type DataFile } from '../core/data-file.js';
import type { NewColumn } from '../core/layout.js';
import { allFields, childrenOf, ownNameOf, type PlacedField } from '../core/nested-type.js';
import type { Problem } from '../core/report.js';
import { withNewColumns } from '../iceberg/evolution/evolve.js';
import { dataManifests, FileIndex, readEach } from '../iceberg/manifests/file-index.js';
import { layoutOf, tableFields } from '../iceberg/metadata.js';
import { fieldsOf } from '../iceberg/schema.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { readStoredColumns } from '../parquet/read/file-reader.js';
import { schemaElementsOf } from '../parquet/schema.js';
import { lakeFile } from '../table/read/lake-file.js';
import type { TableTransaction } from '../table/transaction.js';
import { TITLES, type Publication } from './common/records.js';

/**
 * Why the transaction's table cannot have both these columns and these mirrors. Every retained snapshot counts, since a
 * rollback can bring its files back. Columns that were already mirrored by name have passed, and are not judged again.
 */
export async function mirrorRefusals(
  tx: TableTransaction,
  columns: Field[],
  { before, after }: { before: Publication[]; after: Publication[] },
): Promise<string[]> {
  const { metadata } = tx;
  const byName = (publish: Publication[]): Publication[] => publish.filter(readsByName);
  const passed = new Set(byName(before).length > 0 ? allFields(tableFields(metadata)).map(signatureOf) : []);
  const unjudged =
    byName(after).length > 0 ? allFields(columns).filter((column) => !passed.has(signatureOf(column))) : [];
  const real = await realHazards(tx, hazardsOf(unjudged, allFields(metadata.schemas.flatMap(fieldsOf))));
  return [...nameRefusals(columns, after), ...real.map((hazard) => describeHazard(hazard, byName(after)))];
}

/** The same test as `mirrorRefusals` for the columns that a file brings under `new_columns: add`. */
export async function newColumnProblem(
  tx: TableTransaction,
  contract: Contract,
  newColumns: NewColumn[],
): Promise<Problem | undefined> {
  if (newColumns.length === 0) return undefined;
  const layout = layoutOf(tx.metadata);
  const added = withNewColumns(layout, newColumns).fields.filter((field) => !layout.fields.includes(field));
  const refusals = await mirrorRefusals(tx, added, { before: contract.publish, after: contract.publish });
  if (refusals.length === 0) return undefined;
  const message = `The file brings a column that cannot be added. ${refusals.join(' ')} Apply that contract, then retry.`;
  return { code: 'column_not_publishable', message };
}

/** Manifests say which ids a file has, but only its footer says under what name and type. The first proof ends a search. */
async function realHazards(tx: TableTransaction, hazards: Hazard[]): Promise<Hazard[]> {
  if (hazards.length === 0) return [];
  const real = new Set<Hazard>();
  await mapConcurrent(await retainedFiles(tx), REQUEST_CONCURRENCY, async (file) => {
    const open = hazards.filter(
      (hazard) => !real.has(hazard) && statsFor(file.columns, hazard.stored.id) !== undefined,
    );
    if (open.length === 0) return;
    await tx.heartbeat();
    const holds = await columnTest(tx, file);
    for (const hazard of open) if (holds(hazard.stored)) real.add(hazard);
  });
  return hazards.filter((hazard) => real.has(hazard));
}

/** The data files of every snapshot that the table keeps. */
export async function retainedFiles({ ctx, metadata, heartbeat }: TableTransaction): Promise<DataFile[]> {
  const index = new FileIndex(metadata, (location) => heartbeat().then(() => readLakeObject(ctx, location)));
  const listed = (await readEach(metadata.snapshots, (snapshot) => index.manifestsOf(snapshot))).flat();
  const manifests = new Map(dataManifests(listed).map((manifest) => [manifest.manifest_path, manifest]));
  const entries = (await readEach([...manifests.values()], (manifest) => index.entriesOf(manifest))).flat();
  return [...new Map(entries.map(({ file }) => [file.location, file])).values()];
}

async function columnTest({ ctx }: TableTransaction, file: DataFile): Promise<(field: PlacedField) => boolean> {
  const schema = await readStoredColumns(lakeFile(ctx, file));
  return (field) => {
    const [{ field_id: id, name, type, precision }] = schemaElementsOf({ ...field, name: ownNameOf(field) });
    return schema.some(
      (stored) =>
        stored.field_id === id && stored.name === name && stored.type === type && stored.precision === precision,
    );
  };
}

// Iceberg finds a column in a file by its id. Delta and Hudi readers find it by its name, and take its type on trust.

/** A way in which a file that has `stored` would be misread as `column`. */
export interface Hazard {
  kind: 'renamed' | 'retyped' | 'name_reused';
  column: PlacedField;
  stored: PlacedField;
}

const GLUE_NAMES = { fits: (name: string) => Buffer.byteLength(name) <= 255, rule: 'has at most 255 bytes' };

const NAME_RULES: Record<Publication, { fits(name: string): boolean; rule: string }> = {
  glue: GLUE_NAMES,
  // Athena sees a table bucket through Glue.
  s3tables: GLUE_NAMES,
  // deltalake reads a dot as a path into a struct.
  delta: { fits: (name) => !/[ ,;{}()=.`\t\n]/.test(name), rule: 'has no space and none of , ; { } ( ) = . `' },
  hudi: {
    fits: (name) => /^(?!_hoodie_)[a-z_]\w*$/i.test(name),
    rule: 'has only ASCII letters, digits and _, and starts with neither a digit nor _hoodie_',
  },
};

/** The names and types that a mirror cannot hold. */
export function nameRefusals(columns: NestedField[], publish: Publication[]): string[] {
  const nested = columns.filter(({ type }) => isNestedType(type));
  return publish.flatMap((mirror) => [
    ...columnNameRefusals(columns, mirror),
    ...nested.flatMap((column) => nestedRefusals(column, mirror)),
  ]);
}

/** Glue spells a struct as one text, in which a name cannot be quoted. */
const FIELD_NAME_RULES = {
  ...NAME_RULES,
  glue: { fits: (name: string) => /^[\p{L}\p{N}_]+$/u.test(name), rule: 'has only letters, digits and _' },
};

function nestedRefusals({ name, type }: NestedField, mirror: Publication): string[] {
  if (mirror === 'hudi') {
    return [
      `Column ${name} is a ${type.kind}, which the Hudi mirror cannot hold. Make it json, or take hudi out of publish.`,
    ];
  }
  const names = FIELD_NAME_RULES[mirror];
  return childrenOf(type).flatMap((child) => {
    const inside = nestedRefusals({ ...child, name: `${name}.${child.name}` }, mirror);
    if (names.fits(child.name)) return inside;
    const refusal =
      `The field "${child.name}" of ${name} cannot be published to ${TITLES[mirror]}, where its name ${names.rule}. ` +
      `Give it such a name, since keys match whatever their spaces and punctuation, or take ${mirror} out of publish.`;
    return [refusal, ...inside];
  });
}

function columnNameRefusals(columns: NestedField[], mirror: Publication): string[] {
  return columns
    .filter(({ name }) => !NAME_RULES[mirror].fits(name))
    .map(
      ({ name }) =>
        `Column "${name}" cannot be published to ${TITLES[mirror]}, where a name ${NAME_RULES[mirror].rule}. ` +
        `Give the column such a name with "${name}" in its aliases, or take ${mirror} out of publish.`,
    );
}

/** `past` are all the columns that the table has had. Whether any file has one of them is for the caller to find out. */
export function hazardsOf(columns: Field[], past: Field[]): Hazard[] {
  const distinct = [...new Map(past.map((field) => [signatureOf(field), field])).values()];
  return columns.flatMap((column) =>
    distinct.flatMap((stored) => {
      const kind = kindOf(column, stored);
      return kind ? [{ kind, column, stored }] : [];
    }),
  );
}

/** The same for two fields that are stored alike. */
export function signatureOf(field: Field): string {
  return `${field.id} ${storedType(field)} ${field.name}`;
}

/** The fields inside a struct, list or map are judged by themselves. */
function storedType({ type }: Field): string {
  if (isNestedType(type)) return type.kind;
  return type.kind === 'json' ? 'string' : formatColumnType(type);
}

function kindOf(column: PlacedField, stored: PlacedField): Hazard['kind'] | undefined {
  if (column.id !== stored.id)
    return column.name.toLowerCase() === stored.name.toLowerCase() ? 'name_reused' : undefined;
  if (ownNameOf(column) !== ownNameOf(stored)) return 'renamed';
  return storedType(column) === storedType(stored) ? undefined : 'retyped';
}

export function describeHazard({ kind, column, stored }: Hazard, mirrors: Publication[]): string {
  const readers = `${mirrors.map((mirror) => TITLES[mirror]).join(' and ')} readers`;
  const orElse = `or take ${mirrors.join(' and ')} out of publish`;
  const isNested = column.ownName !== undefined;
  const keptKey = isNested ? `\`renamed_from ${column.ownName}\` after its type` : `${column.name} in its aliases`;
  switch (kind) {
    case 'renamed':
      return (
        `Column ${column.name} is named ${stored.name} in files that the table keeps. ${readers} find columns by name, ` +
        `and would show nulls there. Name it ${ownNameOf(stored)} with ${keptKey}, ${orElse}.`
      );
    case 'retyped':
      return (
        `Column ${column.name} is ${storedType(stored)} in files that the table keeps, and ${readers} cannot be relied ` +
        `on to read that as ${storedType(column)}. Add a column under a new name in its place, ${orElse}.`
      );
    case 'name_reused':
      return (
        `Column ${column.name} has the name of an earlier column, whose values are in files that the table keeps. ` +
        `${readers} would show those. Give the column another name${isNested ? '' : ` with ${keptKey}`}, ${orElse}.`
      );
  }
}

export function mirrorWarnings(before: Publication[], after: Publication[], dataset: string): string[] {
  const retired = before.filter((mirror) => !after.includes(mirror));
  const warnings = retired.map(
    (mirror) =>
      `${TITLES[mirror]} readers will go on seeing the table as it is now, and its files are kept for them. ` +
      `To end that: lakegate table mirror ${dataset} --remove ${mirror}`,
  );
  const starts = (mirror: Publication): boolean => after.includes(mirror) && !before.includes(mirror);
  if (starts('hudi')) warnings.push('The Hudi mirror is experimental, and stores a second copy of the data.');
  if (starts('s3tables')) warnings.push('The S3 Tables mirror stores a second copy of the data.');
  return warnings;
}
