// The ways in which two spellings of a column's name can count as the same.

export function foldCase(name: string): string {
  // Through upper case, so that ß meets SS and a final sigma meets the other.
  return name.normalize('NFKC').toLowerCase().toUpperCase().toLowerCase();
}

/** A name without its case, spaces, punctuation and Unicode form. */
export function normalizeName(name: string): string {
  return foldCase(name).replace(/[^\p{L}\p{N}\p{M}]/gu, '');
}

/** Latin letters only: in other scripts a mark makes another letter or another word. */
export function withoutAccents(name: string): string {
  return normalizeName(name)
    .normalize('NFD')
    .replace(/([a-z])\p{M}+/gu, '$1');
}
