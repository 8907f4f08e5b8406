// Keeps a table's columns such that its mirrors' readers cannot misread a file.
import { parquetMetadataAsync } from 'hyparquet';
import type { Candidate } from '../commit/decision.js';
import type { Field } from '../core/column-type.js';
import { mapConcurrent } from '../core/concurrent.js';
import type { DataFile } from '../core/data-file.js';
import type { Problem } from '../core/report.js';
import { withNewColumns } from '../iceberg/evolution/evolve.js';
import { FileIndex, readEach } from '../iceberg/manifests/file-index.js';
import { layoutOf, tableFields } from '../iceberg/metadata.js';
import { fieldsOf } from '../iceberg/schema.js';
import { readLakeObject, REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { schemaElementOf } from '../parquet/schema.js';
import { lakeFile } from '../table/read/lake-file.js';
import type { Revision } from '../table/transaction.js';
import { describeHazard, hazardsOf, nameRefusals, signatureOf, type Hazard, type Publication } from './columns.js';

/** Enough for most footers in one request. */
const FOOTER_BYTES = 16 * 1024;

/**
 * Why the revision's table cannot have these columns and be published so. Every retained snapshot counts, since a
 * rollback can bring its files back. Columns that were already published by name have passed, and are not judged again.
 */
export async function mirrorRefusals(
  revision: Revision,
  columns: Field[],
  { before, after }: { before: Publication[]; after: Publication[] },
): Promise<string[]> {
  const { metadata } = revision;
  const byName = (publish: Publication[]): Publication[] => publish.filter((mirror) => mirror !== 'glue');
  const passed = new Set(byName(before).length > 0 ? tableFields(metadata).map(signatureOf) : []);
  const unjudged = byName(after).length > 0 ? columns.filter((column) => !passed.has(signatureOf(column))) : [];
  const real = await realHazards(revision, hazardsOf(unjudged, metadata.schemas.flatMap(fieldsOf)));
  return [...nameRefusals(columns, after), ...real.map((hazard) => describeHazard(hazard, byName(after)))];
}

/** The same test for the columns that a file brings under `new_columns: add`. */
export async function newColumnProblem(
  revision: Revision,
  { staged, contract }: Candidate,
): Promise<Problem | undefined> {
  if (staged.newColumns.length === 0) return undefined;
  const layout = layoutOf(revision.metadata);
  const added = withNewColumns(layout, staged.newColumns).fields.filter(({ id }) => id > layout.lastColumnId);
  const refusals = await mirrorRefusals(revision, added, { before: contract.publish, after: contract.publish });
  if (refusals.length === 0) return undefined;
  const message = `The file brings a column that cannot be added. ${refusals.join(' ')} Apply that contract, then retry.`;
  return { code: 'column_not_publishable', message };
}

/** Manifests say which ids a file has, but only its footer says under what name and type. The first proof ends a search. */
async function realHazards(revision: Revision, hazards: Hazard[]): Promise<Hazard[]> {
  if (hazards.length === 0) return [];
  const real = new Set<Hazard>();
  await mapConcurrent(await retainedFiles(revision), REQUEST_CONCURRENCY, async (file) => {
    const open = hazards.filter(
      (hazard) => !real.has(hazard) && file.columns.some(({ fieldId }) => fieldId === hazard.stored.id),
    );
    if (open.length === 0) return;
    await revision.pulse();
    const holds = await columnTest(revision, file);
    for (const hazard of open) if (holds(hazard.stored)) real.add(hazard);
  });
  return hazards.filter((hazard) => real.has(hazard));
}

async function retainedFiles({ ctx, metadata, pulse }: Revision): Promise<DataFile[]> {
  const index = new FileIndex(metadata, (location) => pulse().then(() => readLakeObject(ctx, location)));
  const listed = (await readEach(metadata.snapshots, (snapshot) => index.manifestsOf(snapshot))).flat();
  const manifests = new Map(listed.map((manifest) => [manifest.manifest_path, manifest]));
  const entries = (await readEach([...manifests.values()], (manifest) => index.entriesOf(manifest))).flat();
  return [...new Map(entries.map(({ file }) => [file.location, file])).values()];
}

async function columnTest({ ctx }: Revision, file: DataFile): Promise<(field: Field) => boolean> {
  const source = lakeFile(ctx, file);
  const slice = async (start: number, end = source.size): Promise<ArrayBuffer> =>
    new Uint8Array(await source.read(start, end)).buffer;
  const { schema } = await parquetMetadataAsync({ byteLength: source.size, slice }, { initialFetchSize: FOOTER_BYTES });
  return (field) => {
    const { field_id: id, name, type, precision } = schemaElementOf(field);
    return schema.some(
      (stored) =>
        stored.field_id === id && stored.name === name && stored.type === type && stored.precision === precision,
    );
  };
}
