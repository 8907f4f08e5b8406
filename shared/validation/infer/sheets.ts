// A workbook often holds one table in several sheets, such as one for each month.
import { normalizeName } from '../../core/names.js';
import { RIVAL_SHARE } from '../../readers/xlsx/choose-sheet.js';
import { quoted, setFormat, type Draft } from './draft.js';
import { isSameHeader, Unreadable, type SampleShape } from './sample.js';
import type { Table } from './table.js';

const LISTED = 8;

/** Sets `format.sheets` to all, and returns true, when several sheets have the header and no other would be taken for one. */
export async function noteSheets(draft: Draft, shape: SampleShape, read: () => Promise<SampleShape>): Promise<boolean> {
  const { settings } = draft;
  const hasHeader = !settings.some(({ key, value }) => key === 'header' && value === false);
  if (!shape.warnings.some(({ code }) => code === 'sheets_skipped')) return false;
  const { names } = shape.tables[0];
  const isSame = (table: Table): boolean => isSameHeader(names, table.names);
  if (!shape.tables.every(isSame)) return false;
  setFormat(draft, 'sheets', 'all');
  const every = await read().catch((error: unknown) => {
    if (!(error instanceof Unreadable)) throw error;
  });
  draft.settings = settings;
  const tables = every?.tables ?? [];
  const same = tables.filter(isSame);
  const own = names.map(normalizeName).filter(Boolean);
  const isRival = (table: Table): boolean =>
    !hasHeader || table.names.filter((name) => own.includes(normalizeName(name))).length >= RIVAL_SHARE * own.length;
  if (same.length <= shape.tables.length || tables.some((table) => !isSame(table) && isRival(table))) return false;
  const sheets = [...new Set(same.map(({ sheet = '' }) => quoted(sheet)))];
  const doubt =
    `These sheets have the same columns, and all are loaded: ${sheets.slice(0, LISTED).join(', ')}${sheets.length > LISTED ? ' and more' : ''}. ` +
    'A column with from: sheet tells them apart. If one repeats or sums up the other sheets, list those to read here instead.';
  setFormat(draft, 'sheets', 'all', doubt);
  return true;
}
