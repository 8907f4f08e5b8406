import {
  CreateTableCommand,
  DeleteTableCommand,
  GetTableCommand,
  GlueClient,
  UpdateTableCommand,
  type TableInput,
} from '@aws-sdk/client-glue';
import type { GlueCatalog, GlueEntry, GlueName, StoredGlueEntry } from '../core/ports/glue.js';
import { caller, clientConfig, faultName, type Call, type ClientOptions } from './client.js';

const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TABLE_COMMENT = 2048;
const MAX_COLUMN_COMMENT = 255;
const NOT_FOUND = 'EntityNotFoundException';
const LOST_RACE = new Set<string | undefined>(['AlreadyExistsException', 'ConcurrentModificationException']);

export class GlueTables implements GlueCatalog {
  private readonly client: GlueClient;
  private readonly call: Call;

  constructor(
    options: ClientOptions,
    /** Of the Iceberg tables. Those of the other formats have `_delta` and `_hudi` after it. */
    private readonly database: string,
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new GlueClient(clientConfig(options, timeoutMs));
    this.call = caller('Glue', options, timeoutMs);
  }

  async get(name: GlueName): Promise<StoredGlueEntry | undefined> {
    const command = new GetTableCommand({ DatabaseName: this.databaseOf(name), Name: name.table });
    try {
      const { Table } = await this.call(`read ${this.describe(name)}`, (options) => this.client.send(command, options));
      return { parameters: Table!.Parameters ?? {}, versionId: Table!.VersionId! };
    } catch (error) {
      if (faultName(error) === NOT_FOUND) return undefined;
      throw error;
    }
  }

  async put(name: GlueName, entry: GlueEntry, versionId: string | undefined): Promise<'written' | 'conflict'> {
    const request = { DatabaseName: this.databaseOf(name), TableInput: tableInputOf(name.table, entry) };
    try {
      await this.call(`write ${this.describe(name)}`, async (options) => {
        if (versionId === undefined) return this.client.send(new CreateTableCommand(request), options);
        // Glue caps a table's archived versions, and a commit every few seconds would reach the cap.
        return this.client.send(
          new UpdateTableCommand({ ...request, VersionId: versionId, SkipArchive: true }),
          options,
        );
      });
      return 'written';
    } catch (error) {
      // When creating a table, "not found" means that the database is missing, which is an error.
      if (LOST_RACE.has(faultName(error)) || (faultName(error) === NOT_FOUND && versionId !== undefined))
        return 'conflict';
      throw error;
    }
  }

  async delete(name: GlueName): Promise<void> {
    const command = new DeleteTableCommand({ DatabaseName: this.databaseOf(name), Name: name.table });
    try {
      await this.call(`delete ${this.describe(name)}`, (options) => this.client.send(command, options));
    } catch (error) {
      if (faultName(error) !== NOT_FOUND) throw error;
    }
  }

  private databaseOf({ format }: GlueName): string {
    return format === 'iceberg' ? this.database : `${this.database}_${format}`;
  }

  private describe(name: GlueName): string {
    return `${this.databaseOf(name)}.${name.table}`;
  }
}

function tableInputOf(name: string, { location, comment, columns, parameters, storage }: GlueEntry): TableInput {
  const Description = oneLine(comment, MAX_TABLE_COMMENT);
  return {
    Name: name,
    TableType: 'EXTERNAL_TABLE',
    Description,
    // Glue's own console shows the description, and Hive's engines this parameter.
    Parameters: { ...parameters, ...(Description && { comment: Description }) },
    PartitionKeys: [],
    StorageDescriptor: {
      Location: location,
      Columns: columns.map((column) => ({
        Name: column.name,
        Type: column.type,
        Comment: oneLine(column.comment, MAX_COLUMN_COMMENT),
      })),
      // Trino fails on an entry without it.
      NumberOfBuckets: 0,
      InputFormat: storage?.inputFormat,
      OutputFormat: storage?.outputFormat,
      SerdeInfo: storage && { SerializationLibrary: storage.serde, Parameters: storage.serdeParameters },
    },
  };
}

/** Glue refuses the whole entry for a comment that is too long, or that has a line break or a control character. */
function oneLine(text: string | undefined, maxBytes: number): string | undefined {
  if (text === undefined) return undefined;
  const line = text.replace(/[\s\p{Cc}\p{Cs}\uFFFE\uFFFF]+/gu, ' ');
  if (Buffer.byteLength(line) <= maxBytes) return line;
  return `${line.slice(0, new TextEncoder().encodeInto(line, new Uint8Array(maxBytes - 3)).read)}...`;
}
