import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesSource } from '../../../shared/contract/keys.js';
import { linearFormOf, Pattern } from '../../../shared/core/pattern.js';
import { contractOf, run } from './run.js';

const HOSTILE = 'a'.repeat(60);
const lenient = { checks: { max_rejected_share: 1 } };

test('a pattern that backtracks gives each row its true result', async () => {
  const contract = contractOf({ code: { type: 'string', pattern: '^(\\w+[.]?)+!$' }, n: 'int' }, lenient);
  const result = await run(`code,n\nab.c!,1\n${HOSTILE},2\n,3\n${HOSTILE}!,4\nx,5\n`, contract);
  expect(result.codes).toEqual(['pattern@3', 'pattern@6']);
  expect(result.rows.map(([, n]) => n)).toEqual([1, 3, 4]);
});

test('a slow pattern with look-around quarantines the file at its line, and a release loads it', async () => {
  const contract = contractOf({ code: { type: 'string', pattern: '^(?!x)(\\w+[.]?)+!$' } }, lenient);
  const file = `code\nab!\n${HOSTILE}\nc!\n`;
  const result = await run(file, contract);
  expect([result.verdict, result.codes]).toEqual(['quarantined', ['pattern_timeout@3']]);
  expect(result.problems[0]).toMatchObject({ column: 'code', message: expect.stringContaining('look-around') });
  expect((await run(file, contract, { waiveQuality: true })).verdict).toBe('accepted');
});

test('look-around and back-references keep their meaning', async () => {
  const texts = ['aa', 'ab', 'xx', undefined];
  expect([...(await new Pattern('^(?!x)(.)\\1$').matches(4, (index) => texts[index]))]).toEqual([1, 0, 0, 0]);
});

test('a value too long for the backtracking stack is still matched', async () => {
  expect([...(await new Pattern('^(a|b)*$').matches(1, () => 'ab'.repeat(4_000_000)))]).toEqual([1]);
});

test('the linear-time form agrees with JavaScript', async () => {
  const atom = fc.constantFrom(
    ...String.raw`a é 😀 . \s \S \w \W \d \b \B ^ $ \. \/ \0 \cJ \u00e9 \u{1F600} [^] [] [^a] [\b] [[:a] [\s\d] [^\S] [a\]]`.split(
      ' ',
    ),
  );
  const { pattern } = fc.letrec((tie) => ({
    pattern: fc.oneof(
      { maxDepth: 3 },
      atom,
      fc.tuple(tie('pattern'), fc.constantFrom('', '|'), tie('pattern')).map((parts) => parts.join('')),
      fc.tuple(tie('pattern'), fc.constantFrom('*', '+?', '?', '{2}')).map(([inner, count]) => `(${inner})${count}`),
    ),
  }));
  const unit = fc.constantFrom(...'aé😀 \n\r\u2028\u00a0\v1.[]:/\b\0');
  const property = fc.asyncProperty(pattern, fc.array(fc.string({ unit, maxLength: 4 })), async (source, texts) => {
    const native = new RegExp(source as string, 'u');
    const linear = await linearFormOf(native);
    expect(texts.map((text) => linear.test(text))).toEqual(texts.map((text) => native.test(text)));
  });
  await fc.assert(property, { seed: 14, numRuns: 300 });
});

test("Unicode properties in the linear-time form are JavaScript's", async () => {
  const linear = await linearFormOf(/^\p{Script=Greek}[\P{Letter}x]$/u);
  expect(['α1', 'αx', 'αy', 'a1'].map((text) => linear.test(text))).toEqual([true, true, false, false]);
});

test('a glob with many wildcards refuses a long key without hanging', () => {
  const source = { match: 'in/*_*_*_*_*_*_*.csv', ignore: [] };
  expect(matchesSource(source, `in/${'_'.repeat(900)}.txt`)).toBe(false);
  expect(matchesSource(source, 'in/a_b_c_d_e_f_g.csv')).toBe(true);
});
