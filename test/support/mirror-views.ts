// What each mirror shows an outside engine, read by the formats' own rules and with none of the mirrors' code.
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { addressOf } from '../../shared/core/location.js';
import { decodeAvro } from '../../shared/iceberg/manifests/avro.js';
import type { MemoryGlue } from './memory/glue.js';
import type { MemoryObjects } from './memory/objects.js';
import type { MemoryTableBucket } from './memory/table-bucket.js';

export interface View {
  /**
   * The ETags of its data files, sorted, so that a copy counts as its original. Every one of them exists.
   * A row that a delete file removes follows as its file's ETag and its position.
   */
  files: string;
  /** Hudi's are in Glue, and change apart from its files. */
  columns?: string;
}

interface Services {
  objects: MemoryObjects;
  glue: MemoryGlue;
  tableBucket: MemoryTableBucket;
}

const BUCKET = 'lake';
const DELETED = 2;

/** Each gives undefined while there is no such mirror, and throws when it needs a file that is gone. */
export const MIRROR_VIEWS = {
  async hint({ objects }: Services, table: string) {
    const hint = objects.peek({ bucket: BUCKET, key: `${table}/metadata/version-hint.text` });
    return hint && icebergView(objects, `s3://${BUCKET}/${table}/metadata/${hint}.metadata.json`);
  },

  async glue({ objects, glue }: Services, table: string) {
    const entry = glue.entries.get(`iceberg.${table}`);
    return entry && icebergView(objects, entry.parameters.metadata_location);
  },

  async delta({ objects }: Services, table: string) {
    const actions = await deltaActions(objects, table);
    if (actions.length === 0) return undefined;
    const paths = new Set<string>();
    for (const { add, remove } of actions) {
      if (add) paths.add(add.path);
      if (remove) paths.delete(remove.path);
    }
    const { fields } = JSON.parse(actions.findLast(({ metaData }) => metaData).metaData.schemaString);
    const locations = [...paths].map((path) => `s3://${BUCKET}/${table}/${decodeURIComponent(path)}`);
    return { files: await etagsOf(objects, locations), columns: fields.map(({ name }) => name).join() };
  },

  async hudi({ objects }: Services, table: string) {
    const base = `_hudi/${table}/`;
    const names = await namesIn(objects, base);
    if (!names.includes('.hoodie/hoodie.properties')) return undefined;
    const instants = names.filter((name) => /^\.hoodie\/\d+\.(replace)?commit$/.test(name));
    const times = instants.map((name) => name.match(/\d+/)[0]);
    const replaced = instants.flatMap(
      (name) => json(objects, `s3://${BUCKET}/${base}${name}`).partitionToReplaceFileIds?.[''] ?? [],
    );
    if (new Set(replaced).size < replaced.length) throw new Error('Trino fails on a file group that is replaced twice');
    const counts = (fileId: string, time: string) =>
      (times.includes(time) || time < times[0]) && !replaced.includes(fileId);
    return hudiSlicesView(objects, table, counts);
  },

  async s3tables({ objects, tableBucket }: Services, table: string) {
    const location = tableBucket.tables.get(table)?.metadataLocation;
    return location && icebergView(objects, location);
  },
} satisfies Record<string, (services: Services, table: string) => Promise<View | undefined>>;

/** The newest slice of each file group that counts. For readers that ignore the timeline, they all do. */
export async function hudiSlicesView(
  objects: MemoryObjects,
  table: string,
  counts: (fileId: string, time: string) => boolean = () => true,
) {
  const newest = new Map<string, string>();
  for (const name of await namesIn(objects, `_hudi/${table}/`)) {
    const [, fileId, time] = name.match(/^([^_]+)_0-0-0_(\d+)\.parquet$/) ?? [];
    if (fileId && counts(fileId, time)) newest.set(fileId, `s3://${BUCKET}/_hudi/${table}/${name}`);
  }
  const hasRows = (location: string) =>
    decodedOnce(bytes(objects, location), (body) => parquetMetadata(new Uint8Array(body).buffer)).num_rows > 0;
  return { files: await etagsOf(objects, [...newest.values()].filter(hasRows)) };
}

export async function icebergView(objects: MemoryObjects, location: string): Promise<View> {
  const metadata = json(objects, location);
  const snapshot = metadata.snapshots.find((each) => each['snapshot-id'] === metadata['current-snapshot-id']);
  const entries = (snapshot ? avro(objects, snapshot['manifest-list']) : []).flatMap(({ manifest_path: path }) =>
    avro(objects, path),
  );
  const live = entries.filter(({ status }) => status !== DELETED).map((entry) => entry.data_file);
  const paths = live.filter(({ content }) => content === 0).map((file) => file.file_path);
  const deleted = [];
  for (const { file_path: deletes } of live.filter(({ content }) => content !== 0)) {
    for (const { file_path: path, pos } of await parquet(objects, deletes))
      if (paths.includes(path)) deleted.push(`${await etagsOf(objects, [path])}:${pos}`);
  }
  const { fields } = metadata.schemas.find((schema) => schema['schema-id'] === metadata['current-schema-id']);
  const files = [await etagsOf(objects, paths), ...deleted.sort()].join(' ');
  return { files, columns: fields.map(({ name }) => name).join() };
}

export function isSameView(shown: View, table: View) {
  return shown.files === table.files && (shown.columns ?? table.columns) === table.columns;
}

export function deltaEntry(objects: MemoryObjects, table: string, version: number) {
  const text = bytes(
    objects,
    `s3://${BUCKET}/${table}/_delta_log/${String(version).padStart(20, '0')}.json`,
  ).toString();
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** From the newest checkpoint on. */
export async function deltaActions(objects: MemoryObjects, table: string) {
  const names = (await namesIn(objects, `${table}/_delta_log/`)).filter((name) => /^\d/.test(name));
  const checkpoint = names.findLast((name) => name.endsWith('.checkpoint.parquet'));
  const file = checkpoint && new Uint8Array(bytes(objects, `s3://${BUCKET}/${table}/_delta_log/${checkpoint}`)).buffer;
  const actions = file ? await parquetReadObjects({ file }) : [];
  for (let version = checkpoint ? parseInt(checkpoint) + 1 : 0; version <= parseInt(names.at(-1)); version++) {
    actions.push(...deltaEntry(objects, table, version));
  }
  return actions;
}

export async function namesIn(objects: MemoryObjects, prefix: string) {
  return (await objects.list(BUCKET, prefix, { limit: Infinity })).objects.map(({ key }) => key.slice(prefix.length));
}

async function etagsOf(objects: MemoryObjects, locations: string[]) {
  for (const location of locations) bytes(objects, location);
  const infos = await Promise.all(locations.map((location) => objects.head(addressOf(location))));
  return infos
    .map(({ etag }) => etag)
    .sort()
    .join();
}

function bytes(objects: MemoryObjects, location: string) {
  const body = objects.peek(addressOf(location));
  if (!body) throw new Error(`A mirror's readers need ${location}, which is gone`);
  return body;
}

const decoded = new WeakMap<Buffer, unknown>();

function decodedOnce(body: Buffer, decode: (body: Buffer) => unknown) {
  if (!decoded.has(body)) decoded.set(body, decode(body));
  return decoded.get(body);
}

const json = (objects: MemoryObjects, location: string) =>
  decodedOnce(bytes(objects, location), (body) => JSON.parse(String(body)));
const parquet = (objects: MemoryObjects, location: string) =>
  decodedOnce(bytes(objects, location), (body) => parquetReadObjects({ file: new Uint8Array(body).buffer }));
const avro = (objects: MemoryObjects, location: string) => decodedOnce(bytes(objects, location), decodeAvro);
