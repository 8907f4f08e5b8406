import { compareText } from '../../../shared/core/column-type.js';
import type { S3Store } from './fauxqs.js';
import { idOf, type ObjectFiles, type Version } from './s3-objects.js';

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

/** ListObjectVersions, which fauxqs lacks: by key, and each key's versions and delete markers newest first. */
export function listVersionsXml(files: ObjectFiles, bucket: string, query: Record<string, string | undefined>): string {
  const { prefix = '', 'key-marker': afterKey = '', 'version-id-marker': afterId } = query;
  const entries = [...files.keysOf(bucket)]
    .filter(([key]) => key.startsWith(prefix) && compareText(key, afterKey) >= 0)
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([key, versions]) => {
      const all = versions.map((version, at) => ({ version, isLatest: at === 0 }));
      if (key !== afterKey) return all;
      return afterId ? all.slice(versions.findIndex((version) => idOf(version) === afterId) + 1) : [];
    });
  const page = entries.slice(0, Math.min(Number(query['max-keys'] ?? 1000), 1000));
  const last = entries.length > page.length ? page.at(-1)?.version : undefined;
  const next = last && { NextKeyMarker: last.key, NextVersionIdMarker: idOf(last) };
  const heading = xmlFields({ Name: bucket, IsTruncated: last !== undefined, ...next });
  return `<ListVersionsResult>${heading}${page.map(versionXml).join('')}</ListVersionsResult>`;
}

export function xmlFields(fields: Record<string, string | number | boolean>): string {
  const escape = (text: string): string => text.replace(/[&<>\r\n]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return Object.entries(fields)
    .map(([name, value]) => `<${name}>${escape(String(value))}</${name}>`)
    .join('');
}

function versionXml({ version, isLatest }: { version: Version; isLatest: boolean }): string {
  const { key, etag, contentLength, lastModified } = version;
  const fields = { Key: key, VersionId: idOf(version), IsLatest: isLatest, LastModified: lastModified.toISOString() };
  if (version.isDeleteMarker) return `<DeleteMarker>${xmlFields(fields)}</DeleteMarker>`;
  return `<Version>${xmlFields({ ...fields, ETag: etag, Size: contentLength })}</Version>`;
}
