import { InfraError } from '../core/errors.js';

/** The version of the JSON documents and ledger items that the pipeline stores, unless one names its own. */
export const STORED_FORMAT_VERSION = 1;

export function assertReadable(format: unknown, what: string, newest = STORED_FORMAT_VERSION): void {
  if (Number.isInteger(format) && Number(format) >= 1 && Number(format) <= newest) return;
  throw new InfraError(
    'newer_format',
    `${what} has format version ${String(format)}, and this release reads version ${newest}. Upgrade Lakegate.`,
  );
}

export function encodeDocument(document: object): Uint8Array {
  return Buffer.from(JSON.stringify({ format_version: STORED_FORMAT_VERSION, ...document }));
}

export function decodeDocument<T>(bytes: Uint8Array, location: string, newest?: number): T {
  const document = JSON.parse(new TextDecoder().decode(bytes)) as T & { format_version: unknown };
  assertReadable(document.format_version, location, newest);
  return document;
}
