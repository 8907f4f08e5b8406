// Finds totals and notes among a table's last rows. They fit columns of text, so they would load unnoticed.
import { CellKind, type RecordBatch, type CellColumn } from '../../readers/records.js';
import { cutValue, type Findings } from '../report/findings.js';
import { cellText } from '../values/cells.js';
import { TRAILER_WORD } from './suspect-values.js';

const LAST_ROWS = 30;
const LONGEST_LABEL = 60;
/** A label that starts or ends with a word for a total, as "Total all regions" and "National Total" do. */
const TOTAL_WORDS =
  '(sub-?|grand )?(totals?|totaal|totale|totaux|totalt)|(gesamt|zwischen|end)?summe|(ins)?gesamt|合計|合计|итого';
export const TOTAL = new RegExp(`^[\\s*(=-]*(${TOTAL_WORDS})($|[\\s:*(])|[\\s(](${TOTAL_WORDS})[\\s:*)\\d]*$`, 'i');
export const COUNT = /^\(?\d+ (rows?|records?)( \w+)?\)?\.?$|^(row|record) ?count\b|^end of (file|report)/i;
const NOTE = /^([*†‡©#]|\(?\d\)|\[\d\]|(foot)?notes?\b|sources?\b|quelle\b|disclaimer\b|copyright\b)|^\S+(\s+\S+){3}/i;

interface Row {
  line: number;
  /** The first value, and whether it is the only one. */
  label: string;
  isAlone: boolean;
}

export class ClosingRows {
  private rows: Row[] = [];
  private isFirstKept = true;
  private title: Row | undefined;

  /** With no header to stand above, a title is read as a row too. */
  constructor(private mayHaveTitle: boolean) {}

  add(batch: RecordBatch): void {
    const { rowCount } = batch;
    if (this.mayHaveTitle && rowCount > 0) {
      const [first, ...others] = rowsOf(batch, 0, Math.min(rowCount, LAST_ROWS));
      const fullCount = others.filter(({ isAlone }) => !isAlone).length;
      if (2 * fullCount > others.length && first.isAlone) this.title = first;
      this.mayHaveTitle = false;
    }
    this.rows.push(...rowsOf(batch, Math.max(0, rowCount - LAST_ROWS), rowCount));
    this.isFirstKept &&= rowCount <= LAST_ROWS && this.rows.length <= LAST_ROWS;
    this.rows = this.rows.slice(-LAST_ROWS);
  }

  /** Call at the end of the table. */
  report(findings: Findings, member: string | undefined): void {
    if (this.title) {
      const message =
        'The first row has only one value and may be a title, but is read as data. If it is one, set format.skip_when.';
      findings.warn({ code: 'possible_title', line: this.title.line, value: this.title.label, member, message });
    }
    // A table's first row has nothing to add up or to comment on.
    const rows = this.isFirstKept && this.rows.length > 1 ? this.rows.slice(1) : this.rows;
    const lastFull = rows.findLastIndex((row) => !row.isAlone && !isTotal(row));
    const hasFullRows = this.rows.some(({ isAlone }) => !isAlone);
    let isInNotes = false;
    rows.forEach((row, index) => {
      const where = { line: row.line, value: row.label, member };
      isInNotes ||= hasFullRows && index > lastFull && row.isAlone && !isTotal(row) && NOTE.test(row.label);
      if (isTotal(row)) {
        const message =
          `"${row.label}" looks like a total, but is read as data. If it is one, declare format.trailer, or ` +
          'format.footer if notes follow it, or format.skip_when if rows do.';
        findings.warn({ code: 'possible_trailer', ...where, message });
      } else if (isInNotes) {
        const message = 'This row looks like a note, but is read as data. If it is one, set format.footer.starts_with.';
        findings.warn({ code: 'possible_footer', ...where, message });
      }
    });
  }
}

function rowsOf({ lines, columns }: RecordBatch, from: number, to: number): Row[] {
  const rows: Row[] = [];
  for (let row = from; row < to; row++) {
    const isFilled = ({ starts, ends, kinds, isRecordType }: CellColumn): boolean =>
      starts[row] < ends[row] && kinds?.[row] !== CellKind.Null && !isRecordType;
    const first = columns.find(isFilled);
    if (!first) continue;
    // A note in a merged range fills several columns from one cell.
    const isAlone =
      columns.length > 1 && !columns.some((cells) => isFilled(cells) && cells.starts[row] !== first.starts[row]);
    rows.push({ line: lines[row], label: cutValue(cellText(first, row)), isAlone });
  }
  return rows;
}

function isTotal({ label }: Row): boolean {
  return label.length <= LONGEST_LABEL && (TRAILER_WORD.test(label) || TOTAL.test(label) || COUNT.test(label));
}
