import { CellKind, type RecordBatch } from '../../readers/records.js';
import type { Findings } from '../report/findings.js';
import { cellText } from '../values/cells.js';

/** How a closing total starts, in a file whose contract may not know of one. */
export const TRAILER_WORD = /^((grand )?totals?|trailer|trl|footer|eof|summe|gesamt(summe)?)(?=$|:| \d)/i;

/** These come from the exporting program, so they show in the first rows if they show at all. */
const ROWS_EXAMINED = 50;
const LONGEST_EXAMINED = 200;

const SIGNS: [sign: RegExp, message: string][] = [
  [
    /^\d([.,]\d{1,5})?E\+(1[1-9]|2\d)$/,
    'This is how Excel shortens a long number when it saves text. If it is an id, its last digits are lost: ask for an export that did not pass through Excel.',
  ],
  [/^=".*"$/, 'This is a spreadsheet formula around a value, and is read as it stands. Ask for the bare value.'],
  [
    /^-{3,}$/,
    'This looks like a line under the header, and is read as a value. To skip it, set format.comment to "---".',
  ],
  [/^'.+'$/, 'Single quotes are read as part of the value. If they are meant as quoting, set format.quote to "\'".'],
  [/^([~^]).+\1$/, 'The signs around it are read as part of the value. If they are quotes, set format.quote.'],
  [/\ufffd|\p{L}Ã[¡-¿Ÿ]/u, 'This text was garbled by a change of encoding before it was sent. Ask for a fresh export.'],
];

/** Warns of one table's values that are valid as they stand, but are seldom what the sender meant. */
export class SuspectValues {
  private examined = 0;
  private readonly unseen = new Set(SIGNS);

  constructor(
    private readonly findings: Findings,
    private readonly member: string | undefined,
  ) {}

  add(batch: RecordBatch): void {
    const { rowCount } = batch;
    for (let row = 0; row < rowCount && this.examined < ROWS_EXAMINED; row++, this.examined++) this.examine(batch, row);
  }

  private examine({ columns, lines }: RecordBatch, row: number): void {
    for (const cells of columns) {
      const isText = (cells.kinds?.[row] ?? CellKind.Text) === CellKind.Text;
      if (!isText || cells.wanted < 0 || cells.ends[row] - cells.starts[row] > LONGEST_EXAMINED) continue;
      const value = cellText(cells, row);
      for (const sign of this.unseen) {
        if (!sign[0].test(value)) continue;
        this.unseen.delete(sign);
        const where = { line: lines[row], column: cells.name, value, member: this.member };
        this.findings.warn({ code: 'suspect_value', ...where, message: `"${value}" in ${cells.name}: ${sign[1]}` });
      }
    }
  }
}
