import { matchesGlob } from '../core/glob.js';
import { findDate } from './business-date.js';
import type { Contract } from './model.js';

type Source = Contract['source'];

const NEVER_DATA = /^$|^\.|^_SUCCESS$|_\$folder\$$|\.(part|filepart|tmp)$/i;

export function matchesSource(source: Source, key: string): boolean {
  return matchesGlob(source.match, key);
}

/** Folder markers, unfinished uploads and whatever the contract lists. A glob with no slash applies in every folder. */
export function isIgnoredKey(key: string, source?: Source): boolean {
  const fileName = key.slice(key.lastIndexOf('/') + 1);
  if (NEVER_DATA.test(fileName)) return true;
  return (source?.ignore ?? []).some((glob) => matchesGlob(glob, glob.includes('/') ? key : fileName));
}

/** As yyyy-MM-dd. Undefined when the contract declares no business date, or the key holds none. */
export function businessDateOf(source: Source, key: string): string | undefined {
  return source.businessDate === undefined ? undefined : findDate(source.businessDate, key);
}
