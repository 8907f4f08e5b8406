// The loops of this folder read a column's common spellings. They never refuse a cell: whatever they are not sure of
// goes on the list of rows at `left`, for the general parser. Each returns the length of that list.

/** Of the last column: how many values read only one way, and how many were read by the guess at the convention. */
export let evidence: u32 = 0;
export let guesses: u32 = 0;
/** Whether one of the latter had a comma. */
export let guessedAtComma: u32 = 0;
let readsAmbiguous = false;

export function startTally(mayGuess: bool): void {
  evidence = guesses = guessedAtComma = 0;
  readsAmbiguous = mayGuess;
}

/** False when the value reads both ways, and may not be guessed at. `ambiguous` is 0 or 1, and is not branched on. */
export function note(ambiguous: u32, hasComma: bool): bool {
  evidence += ambiguous ^ 1;
  guesses += ambiguous;
  if (hasComma) guessedAtComma |= ambiguous;
  return readsAmbiguous || ambiguous === 0;
}

/** Takes back what a cell showed when it is left after all. Its column may refuse it, and then it proves nothing. */
export function restoreEvidence(earlier: u32): void {
  evidence = earlier;
}
