import { InfraError } from '../core/errors.js';

/** The version of every JSON document and ledger item that the pipeline stores. */
export const STORED_FORMAT_VERSION = 1;

export function assertReadable(format: unknown, what: string): void {
  if (format === STORED_FORMAT_VERSION) return;
  throw new InfraError(
    'newer_format',
    `${what} has format version ${String(format)}, and this release reads version ${STORED_FORMAT_VERSION}. Upgrade Lakegate.`,
  );
}

export function encodeDocument(document: object): Uint8Array {
  return Buffer.from(JSON.stringify({ format_version: STORED_FORMAT_VERSION, ...document }));
}

export function decodeDocument<T>(bytes: Uint8Array, location: string): T {
  const document = JSON.parse(new TextDecoder().decode(bytes)) as T & { format_version: unknown };
  assertReadable(document.format_version, location);
  return document;
}
