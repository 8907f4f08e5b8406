import {
  CreateTableCommand,
  DeleteTableCommand,
  GetTableMetadataLocationCommand,
  PutTableMaintenanceConfigurationCommand,
  S3TablesClient,
  UpdateTableMetadataLocationCommand,
} from '@aws-sdk/client-s3tables';
import type { BucketTable, TableBucket } from '../core/ports/table-bucket.js';
import { caller, clientConfig, faultName, type Call, type ClientOptions } from './client.js';

const DEFAULT_TIMEOUT_MS = 10_000;
const NOT_FOUND = 'NotFoundException';
const CONFLICT = 'ConflictException';

export class S3TableBucket implements TableBucket {
  private readonly client: S3TablesClient;
  private readonly call: Call;

  constructor(
    options: ClientOptions,
    private readonly place: { tableBucketARN: string; namespace: string },
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new S3TablesClient(clientConfig(options, timeoutMs));
    this.call = caller('S3Tables', options, timeoutMs);
  }

  async get(name: string): Promise<BucketTable | undefined> {
    const command = new GetTableMetadataLocationCommand({ ...this.place, name });
    const found = await this.callUnless([NOT_FOUND], 'read', name, (options) => this.client.send(command, options));
    return (
      found && {
        warehouse: found.warehouseLocation!.replace(/\/$/, ''),
        metadataLocation: found.metadataLocation || undefined,
        token: found.versionToken!,
      }
    );
  }

  async create(name: string): Promise<void> {
    const command = new CreateTableCommand({ ...this.place, name, format: 'ICEBERG' });
    await this.callUnless([CONFLICT], 'create', name, (options) => this.client.send(command, options));
  }

  async turnOffCompaction(name: string): Promise<void> {
    const setting = { type: 'icebergCompaction', value: { status: 'disabled' } } as const;
    const command = new PutTableMaintenanceConfigurationCommand({ ...this.place, name, ...setting });
    await this.callUnless([], 'turn off the compaction of', name, (options) => this.client.send(command, options));
  }

  async commit(name: string, metadataLocation: string, versionToken: string): Promise<'written' | 'conflict'> {
    const command = new UpdateTableMetadataLocationCommand({ ...this.place, name, metadataLocation, versionToken });
    const done = await this.callUnless([CONFLICT, NOT_FOUND], 'commit to', name, (options) =>
      this.client.send(command, options),
    );
    return done ? 'written' : 'conflict';
  }

  async delete(name: string): Promise<void> {
    const command = new DeleteTableCommand({ ...this.place, name });
    await this.callUnless([NOT_FOUND], 'delete', name, (options) => this.client.send(command, options));
  }

  /** Undefined if the service answers with one of these faults. */
  private async callUnless<T>(
    faults: string[],
    verb: string,
    name: string,
    send: (options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T | undefined> {
    try {
      return await this.call(`${verb} ${this.place.namespace}.${name}`, send);
    } catch (error) {
      if (faults.includes(faultName(error) ?? '')) return undefined;
      throw error;
    }
  }
}
