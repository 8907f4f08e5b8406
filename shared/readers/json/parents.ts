// The objects around the rows at one level, read in step with the rows.
import { BadFileError } from '../../core/errors.js';
import type { Problem } from '../../core/report.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { checkColumnCount } from '../header.js';
import type { CellColumn, ReadOptions } from '../records.js';
import { BATCH_ROWS, RecordParser } from './record-parser.js';
import { isSameKey, type Level } from './row-plan.js';
import { CLOSE_ARRAY, CLOSE_OBJECT, JsonScanner, OPEN_ARRAY, OPEN_OBJECT, QUOTE, stringAt } from './scanner.js';
import { Spool, type Page } from './spool.js';

export interface Parent {
  text: Uint8Array;
  line: number;
  rowsSoFar: number;
  /** Why its rows cannot be trusted. */
  problem?: Problem;
  /** What `format.names` leads to in it. */
  names?: string[];
}

export class Parents {
  readonly spool: Spool;
  /** How many of the file's rows lie in objects that have ended. */
  rowsEnded = 0;
  /** Those of the rows in hand. */
  private current: Parent[] = [];
  /** For each row in hand, its index in `current`. */
  private readonly indexes = new Int32Array(BATCH_ROWS);
  private page: Page | undefined;
  private nextInPage = 0;
  private readonly text = new TextBuffer();
  private readonly scanner: JsonScanner;
  private readonly parser: RecordParser;
  /** With no contract yet, every key is shown. Otherwise the object is wrapped, so that only its paths are followed. */
  private readonly showsAll: boolean;

  constructor(
    private readonly level: Level,
    private readonly options: ReadOptions,
  ) {
    const { wanted, limits, scratch } = options;
    this.spool = new Spool(scratch);
    this.showsAll = wanted.length === 0;
    // The splitter has checked the depth.
    this.scanner = new JsonScanner(Infinity);
    const routes = this.showsAll ? [] : [{ names: [level.name], wanted: [], below: level.routes }];
    this.parser = new RecordParser(this.scanner, this.text, level.routes.length > 0 ? routes : [], limits);
  }

  /** Moves on to the objects around a page of rows. */
  async advance({ rowsSoFar }: Page): Promise<void> {
    const found = this.current.slice(-1).filter((parent) => parent.rowsSoFar >= rowsSoFar[0]);
    for (let row = 0; row < rowsSoFar.length; row++) {
      if (found.length === 0 || found[found.length - 1].rowsSoFar < rowsSoFar[row]) {
        if (this.nextInPage === (this.page?.ends.length ?? 0))
          [this.page, this.nextInPage] = [await this.spool.take(), 0];
        found.push(this.next(this.page as Page));
      }
      this.indexes[row] = found.length - 1;
    }
    // A large object around a long list is parsed once, and not for each page.
    if (found.length === 1 && this.current.length === 1 && found[0] === this.current[0]) return;
    this.current = found;
    if (this.level.names) this.readNames(this.level.names);
    if (this.showsAll || this.level.routes.length > 0) this.parse();
  }

  of(row: number): Parent {
    return this.current[this.indexes[row]];
  }

  /** The cells of the chosen rows. They share the text of their parent. */
  columns(rows: Int32Array): CellColumn[] {
    const indexes = rows.map((row) => this.indexes[row]);
    const { name } = this.level;
    const shown = this.parser
      .columns()
      .filter((column) => !this.showsAll || !isSameKey(column.name, this.level.names?.[0] ?? ''));
    return shown.map((column) => {
      const [starts, ends, kinds] = [
        new Int32Array(rows.length),
        new Int32Array(rows.length),
        new Uint8Array(rows.length),
      ];
      for (let row = 0; row < rows.length; row++) {
        starts[row] = column.starts[indexes[row]];
        ends[row] = column.ends[indexes[row]];
        kinds[row] = (column.kinds as Uint8Array)[indexes[row]];
      }
      const place = this.showsAll && { name: `${name}.${column.name}`, path: [...name.split('.'), column.name] };
      return { ...column, starts, ends, kinds, ...place };
    });
  }

  private next({ text, ends, lines, rowsSoFar }: Page): Parent {
    const at = this.nextInPage++;
    return {
      text: text.subarray(at === 0 ? 0 : ends[at - 1], ends[at] - 1),
      line: lines[at],
      rowsSoFar: rowsSoFar[at],
    };
  }

  private parse(): void {
    const { text, parser, showsAll } = this;
    const opening = Buffer.from(showsAll ? '' : `{${JSON.stringify(this.level.name)}:`);
    text.length = 0;
    const starts = this.current.map((parent) => {
      const start = text.length;
      text.copy(opening, 0, opening.length);
      text.copy(parent.text, 0, parent.text.length);
      text.byte(showsAll ? 0 : CLOSE_OBJECT);
      return start;
    });
    text.byte(0);
    parser.look(text.length);
    parser.startBatch();
    this.current.forEach((parent, at) => {
      this.scanner.line = parent.line;
      parser.parse(starts[at]);
      parent.problem = parser.problem;
      parser.keep(parent.line);
    });
  }

  private readNames(path: string[]): void {
    for (const parent of this.current) parent.names ??= namesIn(parent.text, path, parent.line, this.options);
  }
}

/** The texts that a path leads to, through any lists. An object there gives its `name`, as SQL engines' replies have it. */
export function namesIn(json: Uint8Array, path: string[], line: number, { limits, format }: ReadOptions): string[] {
  const scanner = new JsonScanner(Infinity);
  const bytes = Buffer.from(json.buffer, json.byteOffset, json.length);
  scanner.look(bytes);
  const names: string[] = [];
  const refuse = (): never => {
    const message = `The record has no list of column names at ${format.names?.join('.')}. Correct format.names, or ask for the file again.`;
    throw new BadFileError('missing_header', message, { line });
  };
  const visit = (start: number, rest: string[]): void => {
    if (bytes[start] === OPEN_ARRAY) {
      for (
        let at = scanner.space(start + 1);
        bytes[at] !== CLOSE_ARRAY;
        at = scanner.next(scanner.value(at, 0), CLOSE_ARRAY)
      )
        visit(at, rest);
    } else if (bytes[start] === OPEN_OBJECT) {
      const key = scanner.keysOf(start, 0).find((span) => isSameKey(stringAt(bytes, ...span), rest.at(0) ?? 'name'));
      visit(scanner.colon((key ?? refuse())[1]), rest.slice(1));
    } else if (bytes[start] === QUOTE && rest.length === 0) {
      checkColumnCount(names.push(stringAt(bytes, start, scanner.string(start))), limits, line);
    } else refuse();
  };
  visit(0, path);
  return names.length > 0 ? names : refuse();
}
