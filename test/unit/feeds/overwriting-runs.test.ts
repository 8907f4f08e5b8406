// Jobs that run again over the same keys, with a mend, a correction or a late part between the runs.
import { describe, expect, test } from 'vitest';
import { reconcile } from '../../../shared/operations/sweep/reconcile.js';
import { contractOf, csv, DATED, DAY, feed } from './feed.js';

const PAUSE_MS = 600_000;

/**
 * `a2` is the second run's part `a`, and `a!` a bad one. `M` is the marker, `-M` deletes it, and `|` is a pause.
 * `~` is a gap shorter than a pause. The event of `a?` or `M?` is lost.
 */
async function play(script: string, events: string, setting = 'earlier_parts: drop') {
  const source = `source: { ${DATED}, batch: { complete: _SUCCESS, ${setting} } }`;
  const lake = await feed(contractOf(source, 'write: { mode: replace_date }'));
  const unseen = [];
  for (const burst of script.split(' | ')) {
    lake.ctx.clock.advance(PAUSE_MS);
    for (const word of burst.split(' ')) {
      const [key, run] = word;
      if (word === '-M') await lake.remove(['_SUCCESS']);
      else if (word === '~') lake.ctx.clock.advance(40_000);
      else {
        const body = key === 'M' ? '' : /\d/.test(run) ? csv(key.charCodeAt(0), +run) : 'id,amount\nx,1\n';
        const upload = await lake.upload(DAY + (key === 'M' ? '_SUCCESS' : key), body);
        if (run !== '?') unseen.push(upload);
      }
    }
    if (events === 'at once') await lake.process(...unseen.splice(0));
  }
  await lake.process(...unseen);
  const parts = (await lake.rows()).map((row) => row.replace(/^(\d+),/, (_, id) => String.fromCharCode(id)));
  return { ...lake, shown: parts.sort().join(' ') };
}

describe.each(['at once', 'at the end'])('when events come %s', (events) => {
  test.each([
    ['a slow run mends the last on its way', 'a1 b! c1 M | a2 | b2 | c2 M', 'a2 b2 c2'],
    ['a slow run overwrites a mend too', 'a1 b! c1 M | b2 | a3 | b3 c3 M', 'a3 b3 c3'],
    ['a slow run begins with a part that was mended', 'a! b1 M | a2 | a3 | b3 M', 'a3 b3'],
    ['a run deletes the marker, and begins with the bad part', 'a! b1 c1 M | -M a2 | b2 | c2 M', 'a2 b2 c2'],
    ['a slow run mends its own first part', 'a1 b1 M | a! a2 | b2 M', 'a2 b2'],
    ['a slow run is corrected afterwards', 'a1 b1 c1 M | a2 b2 | c2 M | a3', 'a3 b2 c2'],
    ['the ledger never heard of the run before a slow one', 'a? b? M? | a2 | b2 M', 'a2 b2'],
    ['a run dies, and its retry overwrites all that it wrote', 'a1 b1 M | -M a2 | a3 | b3 M', 'a3 b3'],
    ['a run mends its own part before its marker', 'a1 b1 M | a2 b! | b2 M', 'a2 b2'],
    ['a slow run deletes the marker only to write it again', 'a1 b1 M | a2 | b2 -M M', 'a2 b2'],
    ['the first run dies, and its retry overwrites all that it wrote', 'a1 b1 | a2 b2 | c2 M', 'a2 b2 c2'],
    ['the first run is slow, and mends a part on its way', 'a1 b! | b2 | c1 M', 'a1 b2 c1'],
    ['the first run sends a part again, and its marker after a pause', 'a1 ~ b1 ~ a2 | M', 'a2 b1'],
    ['a later run does', 'a1 b1 M | a2 ~ b2 ~ a3 | M', 'a3 b2'],
    ['a retry sends its marker after a pause', 'a1 b1 M | a2 b2 | a3 b3 | M', 'a3 b3'],
    ['a slow run sends a part again between two pauses', 'a1 | b1 | c1 ~ d1 ~ c2 | e1 M', 'a1 b1 c2 d1 e1'],
    ['an upload is resumed, and sends the same bytes again', 'a1 b1 | a1 c1 M', 'a1 b1 c1'],
    ['a doubtful run is uploaded again without a pause', 'a! b1 M | a2 | b2 M | a2 b2 M', 'a2 b2'],
  ])('the batch loads whole if %s', async (_, script, shown) => {
    const lake = await play(script, events);
    expect(lake.shown).toBe(shown);
    await reconcile(lake.ctx);
    await lake.settle();
    await lake.expectTidy();
  });

  test.each([
    ['a mend, which may also be its own first part', 'a1 b! c1 M | b2 | a3 c3 M'],
    ['a mend, and is slow', 'a1 b1 c! M | c2 | a3 | b3 M'],
    ['one of the parts that were all sent again', 'a1 b! c1 M | a2 b2 c2 | a3 b3 M'],
    ['a late part, and is slow', 'a1 b1 M | c2 | a3 | b3 M'],
    ['a correction, and deletes the marker', 'a1 b1 M | b2 | -M a3 | c3 M'],
    ['a part of a run that died', 'a1 b1 M | -M a2 b2 c2 | a3 b3 M'],
    ['a part of a run that died, and is slow', 'a1 b1 c1 M | -M a2 c2 | a3 | b3 M'],
    ["a part of the folder's first run, which died", 'a1 b1 c1 | a3 b3 M'],
    ['a part of a first run that died, and markers come first', 'a1 b1 c1 | M a3 b3'],
    ['a part of a first run that died, and is mended', 'a1 b1 | a! M | a3'],
    ['a part of a first run that died, and sends its marker twice', 'a1 b1 | a3 M | M'],
    ['a part of a first run that died, and sends its marker after a pause', 'a1 b1 | a3 | M'],
    ['a part that has no verdict, of a first run that died', 'a? b1 | a3 M'],
    ['the mend of a part that has no verdict', 'a1 b? M | b2 | a3 M'],
    ['the end of a slow run, and markers come first', 'M a1 b1 | M a2 | b2 | M a3'],
  ])('the batch is quarantined if a run leaves behind %s', async (_, script) => {
    const lake = await play(script, events);
    expect((await lake.quarantined()).map(({ reason }) => reason?.code)).toContain('earlier_parts');
    expect(lake.shown).not.toContain(script.match(/\w3/g).at(-1));
  });
});

test('a slow run that has mended the last is not dropped for its own last part, which has a new key', async () => {
  const lake = await play('a1 b! M | a2 | b2 | c2 M', 'at once');
  expect(lake.shown).toBe('a2 b2');
  expect((await lake.quarantined()).map(({ reason }) => reason?.code)).toContain('earlier_parts');
});

test('a mend that has loaded is dropped with its run if the next shows where it begins, or has other keys', async () => {
  expect((await play('M a1 b! | b2 | M a3', 'at once')).shown).toBe('a3');
  expect((await play('a1 b! M | b2 | c3 d! M | d3', 'at once')).shown).toBe('c3 d3');
});

test('a quarantine recommends earlier_parts: drop only if that would load the batch', async () => {
  const adviceFor = async (script: string) =>
    (await (await play(script, 'at once', '')).quarantined())[0].reason.message;
  expect(await adviceFor('a1 b1 c1 M | a2 b2 M')).toContain('drop');
  expect(await adviceFor('a1 b1 c1 | a2 b2 M')).toMatch(/^(?!.*drop).*such as \S+c and \S+a\..*delete them.*keep/);
});
