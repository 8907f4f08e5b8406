// Avro's records, and Parquet's under `format.rows`, are written as JSON Lines and read as JSON is. JSON has no times
// and no bytes, so the file's schema then says which cells those are.
import { isUtf8 } from 'node:buffer';
import { formatColumnType, isNestedType, type ColumnType } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { nameMatcher } from '../names.js';
import { CellKind, type CellColumn, type ReadOptions, type RecordBatch } from '../records.js';
import { readJson } from './read-json.js';
import { planRows, RECORD } from './row-plan.js';

/** `branches` are those of a union, whose own type is json. */
type DeclaredType = ColumnType & { branches?: DeclaredType[] };

const TIMES = ['date', 'timestamp', 'timestamptz'];

/** A record's line is its number. `typeOfRecord` is called once there are lines. */
export async function* readTypedRecords(
  jsonLines: AsyncIterable<Uint8Array>,
  typeOfRecord: () => ColumnType | undefined,
  options: ReadOptions,
): AsyncGenerator<RecordBatch, void> {
  const { wanted, format } = options;
  const types = new Map<number | string, DeclaredType | undefined>();
  const typeOf = (cells: CellColumn): DeclaredType | undefined => {
    const id = cells.wanted < 0 ? cells.name : cells.wanted;
    const keys = cells.path ?? wanted[cells.wanted]?.path ?? [cells.name];
    const path = keys[0] === RECORD ? keys.slice(1) : [...(format.rows ?? []), ...keys];
    if (!types.has(id)) types.set(id, path.reduce(typeBelow, typeOfRecord()));
    return types.get(id);
  };
  // A column that `new_columns` adds is a string.
  const typeOfOthers: ColumnType | undefined =
    wanted.length > 0 && !options.allowsOtherColumns ? { kind: 'string' } : undefined;
  for await (const batch of readJson(jsonLines, options, undefined, planRows(options))) {
    const columns = batch.columns.map((cells): CellColumn => {
      const declaredType = typeOf(cells);
      const kinds = TIMES.includes(declaredType?.kind ?? '')
        ? cells.kinds?.map((kind) => (kind === CellKind.Text ? CellKind.Temporal : kind))
        : cells.kinds;
      const typed = { ...cells, declaredType, kinds };
      const type = cells.wanted < 0 ? typeOfOthers : wanted[cells.wanted].type;
      if (!type || !declaredType || !misreadsBytes(type, declaredType)) return typed;
      if (!isNestedType(type) && declaredType.kind === 'binary') return asText(typed, batch.rowCount);
      if (cells.wanted < 0) return typed;
      const message = declaredType.branches
        ? `${cells.name} is a union of bytes and other types in the file. Give it the type json in the contract, which has bytes in hex.`
        : `${cells.name} is ${formatColumnType(declaredType)} in the file. Give its bytes the type binary in the contract too.`;
      throw new BadFileError('wrong_format', message, { line: cells.firstLine, column: cells.name });
    });
    yield { ...batch, columns };
  }
}

/** A union has the type of its branches if they agree, and is otherwise json. */
export function unionOf(branches: DeclaredType[]): DeclaredType {
  const areAlike = branches.length === 1 || new Set(branches.map(formatColumnType)).size === 1;
  return areAlike ? branches[0] : { kind: 'json', branches };
}

function typeBelow(type: DeclaredType | undefined, key: string): DeclaredType | undefined {
  if (type?.branches) return unionOf(type.branches.flatMap((branch) => typeBelow(branch, key) ?? []));
  if (!type || !isNestedType(type)) return undefined;
  if (type.kind === 'list') return /^\d+$/.test(key) ? type.element : typeBelow(type.element, key);
  if (type.kind === 'map') return type.value;
  const { fields } = type;
  return fields[nameMatcher([{ names: [key] }])(fields.map(({ name }) => name)).wanted.indexOf(0)]?.type;
}

/** Whether the hex of some bytes would be taken for a text or a number. */
function misreadsBytes(wanted: ColumnType, declared: DeclaredType | undefined): boolean {
  if (declared?.kind === 'binary') return wanted.kind !== 'binary';
  if (declared?.branches)
    return wanted.kind !== 'json' && declared.branches.some((each) => misreadsBytes(wanted, each));
  const misreads = (type: ColumnType, below: ColumnType | undefined): boolean =>
    type.kind !== 'json' && misreadsBytes(type, below);
  if (wanted.kind === 'struct')
    return wanted.fields.some(({ name, renamedFrom = name, type }) =>
      misreads(type, typeBelow(declared, name) ?? typeBelow(declared, renamedFrom)),
    );
  if (wanted.kind === 'list') return declared?.kind === 'list' && misreads(wanted.element, declared.element);
  if (wanted.kind !== 'map') return false;
  if (declared?.kind === 'struct') return declared.fields.some(({ type }) => misreads(wanted.value, type));
  return declared?.kind === 'map' && misreads(wanted.value, declared.value);
}

/** Writers often keep text in a field of bytes. A column that is not binary takes that text, and never its hex. */
function asText(cells: CellColumn, rowCount: number): CellColumn {
  const hex = Buffer.from(cells.bytes.buffer, cells.bytes.byteOffset, cells.bytes.length);
  const out = new TextBuffer();
  const [starts, ends, kinds] = [new Int32Array(rowCount), new Int32Array(rowCount), cells.kinds?.slice()];
  for (let row = 0; row < rowCount; row++) {
    const bytes = Buffer.from(hex.toString('latin1', cells.starts[row], cells.ends[row]), 'hex');
    starts[row] = out.length;
    if (isUtf8(bytes)) out.copy(bytes, 0, bytes.length);
    else if (kinds) {
      kinds[row] = CellKind.Error;
      out.text('bytes that are not UTF-8 text');
    }
    ends[row] = out.length;
  }
  return { ...cells, bytes: out.bytes, starts, ends, kinds, errorCause: 'no_text' };
}
