import { csvLine } from '../../core/csv-text.js';
import type { Delivery } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { Problem, Report } from '../../core/report.js';
import { harmless } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import type { RejectedRow } from '../../validation/report/rejects-file.js';
import { showDelivery } from '../deliveries/quarantine.js';
import { readRejectedRows } from './rejected-rows.js';

interface RejectedExport {
  delivery: Delivery;
  /** Safe as a file's name and in an HTTP header. */
  fileName: string;
  /** The records below the header. */
  records: number;
  /** The CSV text, in pieces. */
  chunks: AsyncIterable<string>;
}

interface Outline {
  columns: string[];
  /** The most fields that a row has no column for. */
  extraFields: number;
  hasMembers: boolean;
  codes: Set<string>;
  rows: number;
}

/** Without it, Excel reads UTF-8 as a legacy code page. */
const BYTE_ORDER_MARK = '\ufeff';
const CHUNK_LENGTH = 64 * 1024;

/**
 * A CSV file for the vendor: the problems of the file as a whole, then each rejected row with its reasons. It streams,
 * and reads the rows twice, since any of them may bring another column.
 */
export async function exportRejected(ctx: Context, id: string, { bom = true } = {}): Promise<RejectedExport> {
  const { delivery, report } = await showDelivery(ctx, id);
  if (!report || report.problems.length === 0) {
    const cause = `Delivery ${delivery.id} is ${delivery.state}, and has no rejected rows or problems to export.`;
    throw new UsageError('nothing_to_export', `${cause} See: lakegate quarantine list`);
  }
  const outline = await outlineOf(ctx, delivery, report);
  const ofFile = report.problems.filter(({ code }) => !outline.codes.has(code)).map(asRow);
  const name = delivery.key.slice(delivery.key.lastIndexOf('/') + 1).replace(/\.\w+$/, '');

  async function* chunks(): AsyncGenerator<string> {
    let text = (bom ? BYTE_ORDER_MARK : '') + lineOf(headerOf(outline));
    for (const row of ofFile) text += lineOf(cellsOf(row, outline));
    for await (const row of readRejectedRows(ctx, delivery)) {
      text += lineOf(cellsOf(row, outline));
      if (text.length < CHUNK_LENGTH) continue;
      yield text;
      text = '';
    }
    yield text;
  }

  const fileName = `${name.replace(/[^\w.-]+|^[.-]/g, '_').slice(0, 100)}.rejected.csv`;
  return { delivery, fileName, records: ofFile.length + outline.rows, chunks: chunks() };
}

async function outlineOf(ctx: Context, delivery: Delivery, { problems }: Report): Promise<Outline> {
  const columns = new Set<string>();
  const codes = new Set<string>();
  let hasMembers = problems.some(({ member }) => member !== undefined);
  let [rows, widest] = [0, 0];
  for await (const { member, reasons, values = {}, fields = [] } of readRejectedRows(ctx, delivery)) {
    for (const name of Object.keys(values)) columns.add(name);
    for (const { code } of reasons) codes.add(code);
    hasMembers ||= member !== undefined;
    widest = Math.max(widest, fields.length);
    rows++;
  }
  return { columns: [...columns], extraFields: Math.max(0, widest - columns.size), hasMembers, codes, rows };
}

function asRow({ line, member, code, column, message }: Problem): Partial<RejectedRow> {
  return { line, member, reasons: [{ code, column, message }] };
}

function headerOf({ columns, extraFields, hasMembers }: Outline): string[] {
  const extra = Array.from({ length: extraFields }, (_, index) => `field ${columns.length + index + 1}`);
  return [...(hasMembers ? ['_member'] : []), '_line', '_rules', '_reasons', ...columns, ...extra];
}

function cellsOf(
  { member = '', line, reasons = [], values, fields }: Partial<RejectedRow>,
  outline: Outline,
): string[] {
  const byName = new Map(Object.entries(values ?? {}));
  const original = fields ?? outline.columns.map((name) => byName.get(name) ?? '');
  return [
    ...(outline.hasMembers ? [member] : []),
    String(line ?? ''),
    [...new Set(reasons.map(({ code }) => code))].join(' '),
    reasons.map(({ message }) => message).join(' '),
    ...original,
    ...new Array<string>(outline.columns.length + outline.extraFields - original.length).fill(''),
  ];
}

/** Control characters are spelt out, line breaks too, so a record is one line and is safe to print. */
function lineOf(cells: string[]): string {
  return csvLine(cells.map(harmless));
}
