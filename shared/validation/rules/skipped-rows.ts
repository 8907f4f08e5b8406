// The records that a contract declares not to be rows: those of other types, and those that `skip_when` matches.
import type { Contract } from '../../contract/model.js';
import { BadFileError } from '../../core/errors.js';
import { fieldAt, type FormatOptions, type Position } from '../../core/format-options.js';
import { normalizeName } from '../../core/names.js';
import { PatternTimeout, TOO_SLOW, Pattern } from '../../core/pattern.js';
import type { RecordBatch, MisshapenRecord } from '../../readers/records.js';
import { cutValue } from '../report/findings.js';
import { cellText, fieldsOf, withoutRows } from '../values/cells.js';
import { WordSet } from '../values/word-set.js';

/** Takes such records out of one table's batches, and counts them. */
export class SkippedRows {
  private readonly keptTypes: WordSet | undefined;

  /** The tables of one file share `patterns`, and so their time limits. */
  constructor(
    private readonly format: FormatOptions,
    private readonly patterns: SkipPattern[],
    private readonly counts: { skipped: number },
  ) {
    this.keptTypes = format.records && new WordSet(format.records.keep);
  }

  /** Records that are neither kept nor skipped become misshapen ones, among which the trailer is then looked for. */
  byType(batch: RecordBatch): RecordBatch {
    const { records } = this.format;
    if (!records || !this.keptTypes || !batch.isGrid) return batch;
    const misshapen: MisshapenRecord[] = [];
    const sortOut = (type: string, line: number, fields: string[]): void => {
      if (type === records.header && this.format.type !== 'fixed') checkSameHeader(batch, line, fields);
      const isTrailer = this.format.trailer?.startsWith.startsWith(type) ?? false;
      if (type === records.header || (records.skip.includes(type) && !isTrailer)) this.counts.skipped++;
      else misshapen.push({ problem: unknownType(type, line, isTrailer && type !== ''), fields });
    };
    for (const record of batch.misshapen) {
      const type = fieldAt(record.fields, records.position);
      if (records.keep.includes(type)) misshapen.push(record);
      else sortOut(type, record.problem.line, record.fields);
    }
    const dropped = new Set<number>();
    const cells = batch.columns.find(({ isRecordType }) => isRecordType);
    if (cells) {
      const isKept = this.keptTypes.flagsOf({ ...cells, data: cells.bytes, valid: undefined }, batch.rowCount);
      for (let row = isKept.indexOf(0); row >= 0 && row < batch.rowCount; row = isKept.indexOf(0, row + 1)) {
        const type = cellText(cells, row).trim();
        if (records.keep.includes(type)) continue;
        dropped.add(row);
        sortOut(type, batch.lines[row], fieldsOf(batch, row));
      }
    }
    return { ...withoutRows(batch, dropped), misshapen };
  }

  /** A subtotal often has fewer fields than a row, so misshapen records are matched too. */
  async byPattern(batch: RecordBatch): Promise<RecordBatch> {
    for (const { name, wanted, position, pattern } of this.patterns) {
      const field = batch.columns.findIndex((cells) => cells.wanted === wanted);
      if (field < 0) continue;
      const { rowCount, lines, columns, misshapen, member } = batch;
      const at = this.format.type === 'fixed' && position ? position : field + 1;
      const textAt = (index: number): string | undefined => {
        if (index < rowCount) return cellText(columns[field], index);
        const { fields, problem } = misshapen[index - rowCount];
        return batch.isGrid && problem.code !== 'unknown_record_type' ? fieldAt(fields, at) : undefined;
      };
      const flags = await pattern.matches(rowCount + misshapen.length, textAt).catch((error: unknown) => {
        if (!(error instanceof PatternTimeout)) throw error;
        const line = error.index < rowCount ? lines[error.index] : misshapen[error.index - rowCount].problem.line;
        throw new BadFileError('pattern_timeout', `The pattern in format.skip_when ${TOO_SLOW}`, {
          line,
          column: name,
          member,
        });
      });
      const dropped = new Set<number>();
      for (let row = flags.indexOf(1); row >= 0 && row < rowCount; row = flags.indexOf(1, row + 1)) dropped.add(row);
      batch = {
        ...withoutRows(batch, dropped),
        misshapen: misshapen.filter((_, index) => flags[rowCount + index] === 0),
      };
      this.counts.skipped += dropped.size + misshapen.length - batch.misshapen.length;
    }
    return batch;
  }
}

export interface SkipPattern {
  name: string;
  /** The column's index among those that are read from the file. */
  wanted: number;
  position: Position | undefined;
  pattern: Pattern;
}

/** `columns` must be those that are read from the file. */
export function patternsOf({ columns, format }: Contract): SkipPattern[] {
  return (format.skipWhen ?? []).map(({ column: name, matches }) => {
    const wanted = columns.findIndex((column) => column.name === name);
    return { name, wanted, position: columns[wanted].position, pattern: new Pattern(matches) };
  });
}

function unknownType(type: string, line: number, isLikeTrailer: boolean): MisshapenRecord['problem'] {
  const value = cutValue(type);
  const filler = isLikeTrailer
    ? ' If it is the trailer, and filler follows it, set format.footer.starts_with to the filler.'
    : '';
  const message = `The record's type, "${value}", is not known. List it under keep or skip in format.records.${filler}`;
  return { code: 'unknown_record_type', line, value, message };
}

/** A report of several sections repeats its header. */
function checkSameHeader({ columns, member }: RecordBatch, line: number, fields: string[]): void {
  const namesOf = (names: string[]): string => names.map(normalizeName).filter(Boolean).join();
  if (namesOf(fields) === namesOf(columns.map(({ name }) => name))) return;
  const message =
    'This header record has other columns than the first, so the rows below would be misread. ' +
    'To read only the rows above it, set format.footer.starts_with.';
  throw new BadFileError('reordered_header', message, { line, member });
}
