// The loops that run once per byte or per value, in AssemblyScript. shared/core/kernels.ts gives their signatures.
// They allocate nothing: a `usize` is an address in the workspace, where the caller has put the input and left room for
// the output. Loops move 16 bytes at a time, and may read or write a little beyond a region.
export { markFilledCells, measureCells, packCells, setCells, spanEnd, spanStart } from './core/cells';
export { greatestIndex, takeSlots, unmarkCells } from './core/cells';
export { addFixed, addText, dictionaryBytes, dictionarySize, startDictionary } from './core/dictionary';
export * from './core/packing';
export { attachText, extent, hasRunawayQuote, hasStrayQuote, lineCount, nextRecord, scanRecord } from './csv/record';
export { setDialect, unescapeField } from './csv/record';
export * from './csv/rows';
export * from './json/records';
export * from './parquet/extremes';
export * from './parquet/plain';
export * from './parquet/rle';
export * from './parquet/snappy';
export * from './parquet/unsnappy';
export * from './values/binary';
export * from './values/dates';
export * from './values/exact-numbers';
export * from './values/floats';
export { setDecimalMark } from './values/numbers';
export * from './values/signs';
export { evidence, guessedAtComma, guesses } from './values/tally';
export * from './values/words';

/** The kernels' own tables lie below this. */
export function workspaceStart(): usize {
  return __heap_base;
}
