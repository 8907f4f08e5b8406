import { stringify } from 'yaml';
import { parseContract } from '../../../shared/contract/parse.js';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { withAdded } from '../../../shared/core/nested-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import { rowsOf, valueAt, vectorOf } from '../../../shared/core/vectors.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import { ColumnParser } from '../../../shared/validation/values/column-parser.js';
import { createDialect } from '../../../shared/validation/values/dialect.js';
import { memorySink, sourceOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';

/** Columns are given by name, as a type or as a contract entry. */
export function contractOf(columns, rest = {}) {
  const entries = Object.entries(columns).map(([name, entry]) =>
    typeof entry === 'string' ? { name, type: entry } : { name, ...(entry as object) },
  );
  return parseContract(stringify({ dataset: 'stock', columns: entries, ...rest }), 'stock.yml');
}

/** Validates a file, and gathers everything that validation did. */
export async function run(content, contract, options = {}) {
  const source = content.stream ? content : sourceOf(content);
  const scratch = memoryScratch();
  const outputs = [];
  const sinks = [];
  let streams = 0;
  const openOutput = (newColumns) => {
    const columns = withAdded(contract.columns, newColumns);
    const output = { state: 'open', rows: [], lines: [] };
    outputs.push(output);
    return {
      async write(batch, lines) {
        for (const row of rowsOf(batch)) output.rows.push(row.map((value, at) => printValue(columns[at].type, value)));
        output.lines.push(...lines);
      },
      close: async () => Object.assign(output, { state: 'closed' }),
      abort: async () => void (output.state = 'aborted'),
    };
  };
  const openRejects = () => sinks[sinks.push(memorySink()) - 1];
  const counted = { ...source, stream: () => (streams++, source.stream()) };
  const settings = { limits: DEFAULT_LIMITS, scratch, openOutput, openRejects, ...options };
  const result = await validateFile(counted, contract, settings);
  const kept = sinks.find((sink) => sink.state === 'closed');
  const lines = kept?.bytes().toString().trimEnd().split('\n') ?? [];
  return {
    ...result,
    verdict: result.report.verdict,
    problems: result.report.problems,
    codes: result.report.problems.map(({ code, line }) => (line ? `${code}@${line}` : code)),
    rows: result.output?.rows,
    rejects: lines.map((line) => JSON.parse(line)),
    states: outputs.map(({ state }) => state),
    sinkStates: sinks.map(({ state }) => state),
    streams,
    scratch,
  };
}

/** Parses texts as one column. Each result is a value or a Fault. */
export function parseColumn(
  typeName,
  texts,
  { format = {}, spelling = {}, kind = undefined, dialect = createDialect(format) } = {},
) {
  const { data, starts, ends } = vectorOf({ kind: 'string' }, texts);
  const kinds = kind === undefined ? undefined : new Uint8Array(texts.length).fill(kind);
  const cells = { name: 'c', wanted: 0, firstLine: 1, bytes: data, starts, ends, kinds };
  const parser = new ColumnParser(parseColumnType(typeName), dialect, format.nulls, spelling);
  const { vector, faults } = parser.parse(cells, texts.length);
  return texts.map((_, row) => faults.get(row) ?? valueAt(vector, row));
}
