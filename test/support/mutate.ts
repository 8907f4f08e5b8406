import fc from 'fast-check';

/** Seeded copies of a file, each with a few bytes replaced, removed or put in. */
export function mutationsOf(file: Buffer, count: number, from = 0): Buffer[] {
  const hostile = fc.constantFrom(
    Buffer.from('feffffffffffffff7f', 'hex'),
    Buffer.from('ffffffff0f', 'hex'),
    Buffer.from('<a>'),
  );
  const edit = fc.tuple(
    fc.noBias(fc.integer({ min: from, max: file.length - 1 })),
    fc.nat(3),
    fc.oneof(fc.uint8Array({ maxLength: 3 }), hostile),
  );
  return fc
    .sample(fc.array(edit, { minLength: 1, maxLength: 3 }), { seed: 16, numRuns: count })
    .map((edits) =>
      edits.reduce(
        (bytes, [at, removed, added]) =>
          Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + (removed < 2 ? added.length : removed))]),
        file,
      ),
    );
}
