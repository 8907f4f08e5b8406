import type { S3Object, S3Store } from './fauxqs.js';

/**
 * fauxqs sorts keys by locale and resumes by code unit, so its pages skip keys of mixed case. S3 does both in the order
 * of their UTF-8 bytes, and after this so does the store.
 */
export function listInByteOrder(store: S3Store): void {
  const listByLocale = store.listObjects.bind(store);
  store.listObjects = (bucket, { prefix = '', delimiter, maxKeys = 1000, startAfter, marker } = {}) => {
    const after = Buffer.from(startAfter ?? marker ?? '');
    const { objects, commonPrefixes } = listByLocale(bucket, { prefix, delimiter, maxKeys: Infinity });
    const entries = [...objects, ...commonPrefixes]
      .map((entry) => ({ entry, name: Buffer.from(typeof entry === 'string' ? entry : entry.key) }))
      .filter(({ name }) => name.compare(after) > 0)
      .sort((a, b) => a.name.compare(b.name));
    const page = entries.slice(0, maxKeys).map(({ entry }) => entry);
    return {
      objects: page.filter((entry) => typeof entry !== 'string'),
      commonPrefixes: page.filter((entry) => typeof entry === 'string'),
      isTruncated: entries.length > page.length,
    };
  };
}

/** ListObjectVersions, which fauxqs lacks, as S3 answers it for an unversioned bucket. */
export function listVersionsXml(store: S3Store, bucket: string, query: Record<string, string | undefined>): string {
  const { objects, isTruncated } = store.listObjects(bucket, {
    prefix: query.prefix,
    startAfter: query['key-marker'],
    maxKeys: Math.min(Number(query['max-keys'] ?? 1000), 1000),
  });
  const next = isTruncated && { NextKeyMarker: objects.at(-1)?.key ?? '', NextVersionIdMarker: 'null' };
  const heading = xmlFields({ Name: bucket, IsTruncated: isTruncated, ...next });
  return `<ListVersionsResult>${heading}${objects.map(versionXml).join('')}</ListVersionsResult>`;
}

export function xmlFields(fields: Record<string, string | number | boolean>): string {
  const escape = (text: string): string => text.replace(/[&<>\r\n]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return Object.entries(fields)
    .map(([name, value]) => `<${name}>${escape(String(value))}</${name}>`)
    .join('');
}

function versionXml({ key, etag, contentLength, lastModified }: S3Object): string {
  const fields = { Key: key, VersionId: 'null', IsLatest: true, ETag: etag, Size: contentLength };
  return `<Version>${xmlFields({ ...fields, LastModified: lastModified.toISOString() })}</Version>`;
}
