import type { Arrival } from './arrival.js';
import { UsageError } from './errors.js';

export interface ReportedArrival extends Arrival {
  /**
   * Libraries disagree on whether EventBridge encodes keys. `key` is then the text as it came, and
   * this is its decoded form, when that differs.
   */
  decodedKey?: string;
}

/**
 * The new objects that a queue message tells of: an S3 notification or an EventBridge event, either of them perhaps
 * inside an SNS notification. S3's test event and other event types give none. Throws on anything else.
 */
export function decodeEvent(body: string): ReportedArrival[] {
  const event = parseJson(body);
  if (valueAt(event, 'Type') === 'Notification') return decodeEvent(textAt(event, 'Message'));
  if (valueAt(event, 'Event') === 's3:TestEvent') return [];
  if (valueAt(event, 'source') === 'aws.s3') return decodeEventBridge(event);
  const records = valueAt(event, 'Records');
  if (Array.isArray(records) && records.length > 0) return records.flatMap(decodeRecord);
  throw undecodable('it is not an S3, SNS or EventBridge event');
}

/** An S3 notification that decodes to the arrival. */
export function encodeArrival({ bucket, key, versionId, etag, size, eventTime, sharedWith }: Arrival): string {
  const record = {
    eventSource: 'aws:s3',
    eventName: 'ObjectCreated:Put',
    eventTime: new Date(eventTime).toISOString(),
    s3: { bucket: { name: bucket }, object: { key: encodeKey(key), size, eTag: etag, versionId } },
    lakegate: sharedWith && { sharedWith },
  };
  return JSON.stringify({ Records: [record] });
}

function decodeRecord(record: unknown): Arrival[] {
  if (valueAt(record, 'eventSource') !== 'aws:s3') throw undecodable('a record does not come from S3');
  if (!/^(s3:)?ObjectCreated:/.test(textAt(record, 'eventName'))) return [];
  const key = decodeKey(textAt(record, 's3.object.key'));
  if (key === undefined) throw undecodable('s3.object.key is not URL-encoded');
  return [
    {
      bucket: textAt(record, 's3.bucket.name'),
      key,
      ...versionAt(record, 's3.object.versionId'),
      etag: textAt(record, 's3.object.eTag').replaceAll('"', ''),
      size: sizeAt(record, 's3.object.size'),
      eventTime: timeAt(record, 'eventTime'),
      ...(valueAt(record, 'lakegate') !== undefined && { sharedWith: textAt(record, 'lakegate.sharedWith') }),
    },
  ];
}

function decodeEventBridge(event: unknown): ReportedArrival[] {
  if (textAt(event, 'detail-type') !== 'Object Created') return [];
  const key = textAt(event, 'detail.object.key');
  const decodedKey = decodeKey(key) ?? key;
  return [
    {
      bucket: textAt(event, 'detail.bucket.name'),
      key,
      ...(decodedKey !== key && { decodedKey }),
      ...versionAt(event, 'detail.object.version-id'),
      etag: textAt(event, 'detail.object.etag').replaceAll('"', ''),
      size: sizeAt(event, 'detail.object.size'),
      eventTime: timeAt(event, 'time'),
    },
  ];
}

/** Notifications carry keys as an HTML form would: a space is `+`. */
function decodeKey(encoded: string): string | undefined {
  try {
    return decodeURIComponent(encoded.replaceAll('+', ' '));
  } catch {
    return undefined;
  }
}

function encodeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('%2F', '/').replaceAll('%20', '+');
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw undecodable('it is not JSON');
  }
}

function valueAt(root: unknown, path: string): unknown {
  return path.split('.').reduce((value, name) => (value as Record<string, unknown> | null | undefined)?.[name], root);
}

function textAt(root: unknown, path: string): string {
  const value = valueAt(root, path);
  if (typeof value !== 'string' || value === '') throw undecodable(`${path} is missing or is not text`);
  return value;
}

function sizeAt(root: unknown, path: string): number {
  const value = valueAt(root, path);
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
  throw undecodable(`${path} is missing or is not a number of bytes`);
}

function timeAt(root: unknown, path: string): number {
  const time = Date.parse(textAt(root, path));
  if (Number.isNaN(time)) throw undecodable(`${path} is not a time`);
  return time;
}

/** The id "null", given while versioning is suspended, is reused by the next upload and so names no one version. */
function versionAt(root: unknown, path: string): { versionId?: string } {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' && value !== 'null' ? { versionId: value } : {};
}

function undecodable(reason: string): UsageError {
  return new UsageError('undecodable_event', `The message cannot be decoded: ${reason}.`);
}
