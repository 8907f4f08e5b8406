import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page, Route } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { serveConsole } from '../../apps/console/server/console.js';
import { wakeBatches } from '../../shared/ledger/messages.js';
import { cancelRebuild } from '../../shared/operations/rebuild/open.js';
import { rebuildTable } from '../../shared/operations/rebuild/rebuild.js';
import { deliver, idsIn } from '../e2e/harness.js';
import { patched, tableRows } from '../support/memory/lake.js';
import { freePort, temporaryFolder } from '../support/stack.js';
import { dateAgo } from './bad-morning.js';
import { launchChromium, watchedPage, writeContract } from './chromium.js';
import { screenshots } from './screenshots.js';
import { DENIED, LONG_NOTE, ORDERS, ordersFile, PRICES, tablesLake } from './tables-lake.js';

const contracts = temporaryFolder();
const fileOf = (dataset: string) => join(contracts, `${dataset}.yaml`);

let lake: Awaited<ReturnType<typeof tablesLake>>;
let browser: Browser;
let page: Page;
let faults: string[];
let stopConsole: () => Promise<void>;
/** The validators wait for this before they read a file. */
let beforeReading: (key: string) => unknown = () => {};

beforeAll(async () => {
  const stream = async function* (real, address, ...rest) {
    await beforeReading(address.key);
    yield* real(address, ...rest);
  };
  [lake, browser] = await Promise.all([
    tablesLake((ctx) => patched(ctx, 'objects', 'stream', stream)),
    launchChromium(),
  ]);
  // As the sweep does, without which a batch counts as stalled.
  await wakeBatches(lake.context, 'exports', lake.seeded.part);
  writeFileSync(fileOf('orders'), ORDERS);
  const port = await freePort();
  stopConsole = await serveConsole(lake.context, { port, actor: 'ann', contracts });
  ({ page, faults } = await watchedPage(browser, `http://127.0.0.1:${port}`));
  page.setDefaultTimeout(30_000);
});

afterAll(async () => {
  await browser?.close();
  await Promise.all([stopConsole?.(), lake?.dispose()]);
  rmSync(contracts, { recursive: true });
});

beforeEach(() => page.setViewportSize({ width: 1280, height: 800 }));

// Whatever the content security policy blocks is among the faults too.
afterEach(() => expect(faults.splice(0)).toEqual([]));

const link = (name: string) => page.getByRole('link', { name, exact: true });
const button = (name: string) => page.getByRole('button', { name, exact: true });
const see = (words: string | RegExp) => page.getByText(words).first().waitFor();

async function textsOf(selector: string) {
  await page.locator(selector).first().waitFor();
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());
}

/** The browser logs each answer that is not a success. */
function expectRefusals(...statuses: number[]) {
  expect(faults.splice(0).map((fault) => Number(/status of (\d+)/.exec(fault)?.[1]))).toEqual(statuses);
}

async function confirm(label: string, reason: string) {
  await button(`${label}…`).click();
  await page.getByLabel('Reason').fill(reason);
  await button(label).click();
}

/** Takes its screenshots too. */
async function expectToFitAPhone(name: string) {
  await screenshots(page, name);
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await page.setViewportSize({ width: 1280, height: 800 });
}

test('the overview and the list of tables lead to what is stalled or incomplete', async () => {
  await page.goto('/');
  await see(DENIED);
  await see(/Absent: store ely, hull, york\. Due at/);
  await expectToFitAPhone('overview');
  const targetOf = (name: string) => link(name).getAttribute('href');
  expect(await targetOf('See why')).toBe('/tables/stock/stalled');
  expect(await targetOf('See the batch')).toMatch(/^\/tables\/exports\/batches\?batch=/);
  expect(await targetOf('See who is absent')).toBe(`/tables/tills/dates?to=${dateAgo(1)}`);
  await link('Tables').click();
  await page.getByRole('row', { name: /stock Stalled/ }).waitFor();
  await page.getByRole('row', { name: /exports 1 batch waiting/ }).waitFor();
  await expectToFitAPhone('tables');
});

test('history names the files or the cause of each version', async () => {
  await page.goto('/tables/orders/history');
  const versions = (await textsOf('.versions > li')).map((text) => text.replace(/^.*? UTC \d+ /, ''));
  expect(versions).toEqual([
    expect.stringMatching(/^Rollback to the version of .* UTC Current Out orders\/mistake.jsonl 7 rows −7 250 in all$/),
    'Load In orders/mistake.jsonl 7 rows +7 257 in all',
    'Compaction of 5 data files into 1 Same rows 250 in all',
    'Replacement In orders/part-4.jsonl 50 rows Out orders/part-4.jsonl 50 rows ±0 250 in all',
    expect.stringMatching(/^Load In (orders\/part-\d.jsonl 50 rows ){3}and 2 more \+250 250 in all$/),
  ]);
  await expectToFitAPhone('history');
  await button('and 2 more').click();
  await link('orders/part-3.jsonl').waitFor();
  await link('Schema').click();
  await see('Partitioned by');
  await expectToFitAPhone('schema');
});

describe('rows', () => {
  test('paging keeps its version and its sideways scroll while a file loads', async () => {
    await page.goto('/tables/orders/rows');
    await see('Rows 1 to 100 of 250');
    expect((await textsOf('.rows tbody tr:first-child > *')).slice(0, 3)).toEqual(['1', 'part-0.jsonl:1', '1']);
    await expectToFitAPhone('rows');
    const grid = page.locator('.rows');
    await grid.evaluate((element) => element.scrollTo(120, 300));
    await link('Next').click();
    await see('Rows 101 to 200 of 250');
    await deliver(lake.context, 'orders/part-0.jsonl', ordersFile([1, 2]));
    await link('Next').click();
    await see('Rows 201 to 250 of 250');
    expect(await grid.evaluate(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop])).toEqual([120, 0]);
    await link('Show the current version').click();
    await see('Rows 1 to 100 of 202');
  });

  test('a filter is counted, columns are chosen, and a long or nested value is read whole', async () => {
    await page.goto('/tables/orders/rows');
    await page.getByLabel('Where').fill("status = 'paid' and id < 60");
    await button('Filter').click();
    await see('Rows 1 to 5 of 5 that match');
    await page.getByRole('button', { name: /^Leave it with/ }).click();
    await page.locator('.record').waitFor();
    const lines = [1, 2, 3].map((qty) => ({ sku: 'SKU-2', qty }));
    expect(await page.locator('.record pre').allTextContents()).toEqual([LONG_NOTE, JSON.stringify(lines, null, 2)]);
    await screenshots(page, 'row');
    await button('Close').click();

    await button('Columns…').click();
    await button('None').click();
    await page.getByLabel('amount').check();
    await screenshots(page, 'columns');
    await page.getByLabel('source file').uncheck();
    await button('Show').click();
    await button('1 of 7 columns…').waitFor();
    await page.reload();
    expect(await textsOf('.rows thead th')).toEqual(['', 'amount decimal(12,2)']);
  });

  test('paging goes on past row 100,100, and a bad link is explained in plain words', async () => {
    await page.goto('/tables/clicks/rows?where=&snapshot=');
    await page.getByLabel('Go to row').fill('100001');
    await page.keyboard.press('Enter');
    await see('Rows 100,001 to 100,100 of 100,250');
    await link('Next').click();
    await see('Rows 100,101 to 100,200');
    expect((await textsOf('.rows td'))[0]).toBe('100101');
    await page.goto('/tables/clicks/rows?offset=-1');
    await see('"offset" must be 0 or more.');
    expectRefusals(400);
  });
});

describe('the contract', () => {
  test('is edited with help and errors at their line, and its draft outlives a reload', async () => {
    await page.goto('/tables/orders/contract');
    await page.locator('.cm-line span', { hasText: /^one_of$/ }).click();
    await page.locator('.key-help').getByText('columns.one_of').waitFor();
    expect(await textsOf('.cm-lineNumbers')).toEqual([expect.stringContaining('1 2 3 4')]);
    await page.keyboard.press('ControlOrMeta+End');
    await page.keyboard.type('  mod');
    await page.getByRole('option', { name: 'mode' }).click();
    await page.keyboard.type('up');
    await page.getByRole('option', { name: 'upsert' }).waitFor();
    await screenshots(page, 'completion');
    // Outside the editor these keys would open the quarantine.
    await page.keyboard.type('gq');
    await see(/write.mode is "upgq", but must be/);
    expect(await textsOf('.notes li')).toContainEqual(expect.stringMatching(/^Line 14 write.mode is/));
    expect(await textsOf('.cm-lintRange-error')).toContain('mode: upgq');
    expect(await button('Review changes…').isDisabled()).toBe(true);
    await expectToFitAPhone('contract');

    await link('Schema').click();
    await link('Contract').click();
    await see('mode: upgq');
    await page.reload();
    await see('mode: upgq');
    await writeContract(page, '');
    await see('This is not a contract');
    await button('Discard edits').click();
    await see('resend: replace');
  });

  test('is checked one text at a time, however long a check takes', async () => {
    const asked: Route[] = [];
    await page.route('/api/checkContract', (route) => void asked.push(route));
    await page.goto('/tables/orders/contract');
    await expect.poll(() => asked.length, { timeout: 30_000 }).toBe(1);
    for (const key of ['one', 'two']) {
      await writeContract(page, `${ORDERS}${key}: 1`);
      // Timers fire in order, so the editor's pause has ended by then.
      await page.evaluate('new Promise((resolve) => setTimeout(resolve, 500))');
    }
    expect(asked).toHaveLength(1);
    await asked[0].continue();
    await expect.poll(() => asked.length, { timeout: 30_000 }).toBe(2);
    expect(asked[1].request().postData()).toContain('two: 1');
    await asked[1].continue();
    await page.unroute('/api/checkContract');
    await button('Discard edits').click();
  });

  test('warns of a drop, is saved in its file, and is reverted', async () => {
    const edited = ORDERS.replace(/.*customer.*\n/, '');
    await page.goto('/tables/orders/contract');
    await writeContract(page, edited);
    await button('Review changes…').click();
    await see(/Dropping customer hides 2\d\d stored values/);
    await see('"renamed_from: customer"');
    await screenshots(page, 'drop-column');
    await button('Hide the values and apply').click();
    await see(`The contract is saved in ${fileOf('orders')}`);
    expect(readFileSync(fileOf('orders'), 'utf8')).toBe(edited);
    await button('View').click();
    await page.getByRole('dialog').getByText('name: customer').waitFor();
    await button('Close').click();
    await expectToFitAPhone('contract-applied');

    await button('Revert to 1…').click();
    await see(/brings back 2\d\d stored values/);
    await button('Apply').click();
    await see('Version 3 is in force');
    expect(readFileSync(fileOf('orders'), 'utf8')).toBe(ORDERS);
  });
});

test('a batch shows what it lacks, and is loaded as it stands', async () => {
  await page.goto('/tables/exports/rows');
  await link('Batches').click();
  expect(await textsOf('ul[aria-label=Lacks] li')).toEqual([
    'exports/run-7/d.csv Not sent',
    'exports/run-7/c.csv Quarantined',
  ]);
  expect(await textsOf('ul[aria-label=Has] li')).toContain('exports/run-7/a.csv 2 rows');
  await expectToFitAPhone('batches');
  await button('Discard batch…').click();
  await page.getByLabel('Reason').fill('too little came');
  await deliver(lake.context, 'exports/run-7/d.csv', 'id\n4\n');
  await page.getByRole('list', { name: 'Has', includeHidden: true }).getByText('d.csv').waitFor();
  await button('Discard batch').click();
  await see('the batch has gained or lost a part');
  expectRefusals(409);
  await button('Cancel').click();
  await confirm('Load as it stands', 'the vendor lost the rest');
  await see('No batch is waiting');
  expect(await idsIn(lake.context, 'exports')).toEqual([1, 2, 3, 4]);
});

test('dates are shown by store, with the gaps first', async () => {
  await page.goto('/tables/tills/dates');
  expect(await textsOf('.senders tbody th')).toEqual(['ely', 'york', 'bath', 'derby', 'hull']);
  for (const cell of [
    `york, ${dateAgo(1)}: Late`,
    `bath, ${dateAgo(0)}: Loaded`,
    `hull, ${dateAgo(0)}: Absent, not due`,
  ]) {
    await link(`store ${cell}`).waitFor();
  }
  await expectToFitAPhone('dates');
  await confirm('Dismiss', 'York was closed');
  await link(`store york, ${dateAgo(1)}: Dismissed`).waitFor();
  await link(`store ely, ${dateAgo(1)}: Quarantined`).click();
  await page.getByRole('heading', { name: `tills/${dateAgo(1)}_ely.csv` }).waitFor();
});

test('a stalled commit shows its error, and its file is taken out of the way', async () => {
  await page.goto('/tables/stock/rows');
  await see('stock/monday.csv cannot be committed');
  await link('See why').click();
  await see(DENIED);
  await expectToFitAPhone('stalled');
  await button('Quarantine…').click();
  await page.getByLabel('Reason', { exact: true }).fill('to let the others load');
  await button('Quarantine').click();
  await see('Nothing has stalled');
});

test('a rebuild is given up', async () => {
  await rebuildTable(lake.context, 'prices', { actor: 'bob', dryRun: true });
  await page.goto('/tables/prices/rebuild');
  await see('It stays as it is.');
  await button('Give up…').click();
  await button('Give up').click();
  await see('No rebuild is open');
});

test('a rebuild shows its progress and its differences, and only the one that was seen is swapped in', async () => {
  const contract = { name: 'prices.yaml', text: PRICES.replace('price, type: string', "price, type: 'decimal(8,2)'") };
  const begin = () => rebuildTable(lake.context, 'prices', { actor: 'bob', contract, dryRun: true, concurrency: 1 });
  let goOn: () => void;
  const gate = new Promise<void>((resolve) => (goOn = resolve));
  const halfway = new Promise<void>(
    (resolve) => (beforeReading = (key) => key.includes(dateAgo(4)) && (resolve(), gate)),
  );
  const first = begin();
  try {
    await halfway;
    await page.goto('/');
    await link('See the rebuild').click();
    await see(/^[1-5] of 6 steps$/);
    await expectToFitAPhone('rebuild-progress');
  } finally {
    goOn();
  }
  await first;
  await see('12 now, 10 after the swap');
  await see('Change column price from string to decimal(8,2)');
  await see(/"call us" in price is not a number/);
  expect(await textsOf('.list td')).toEqual([dateAgo(2), '2', '0', '−2']);
  await expectToFitAPhone('rebuild-ready');

  await button('Swap in…').click();
  await see('1 file will be left out');
  await page.getByLabel('Reason').fill('agreed');
  // The page has not heard of it when the button is pressed.
  await page.route('/api/status*', (route) => route.fulfill({ status: 204 }));
  await cancelRebuild(lake.context, 'prices');
  await begin();
  await button('Swap in').click();
  await see('someone has ended or replaced that rebuild');
  expectRefusals(409);
  await page.unroute('/api/status*');
  await page.reload();
  await confirm('Swap in', 'agreed');
  await see('Rebuilt: the table has 10 rows');
  expect(await tableRows(lake.context, 'prices')).toContain('B2,3.00');
  expect(readFileSync(fileOf('prices'), 'utf8')).toBe(contract.text);
});

test('a dataset is made from a sample: its rows follow the contract, and each CHECK is settled first', async () => {
  const drop = (name: string, content: string) =>
    page.setInputFiles('input[type=file]', { name, mimeType: 'text/csv', buffer: Buffer.from(content) });
  await page.goto('/tables');
  await link('Add a dataset').click();
  await drop('empty.csv', '');
  await see('No contract was inferred');
  await expectToFitAPhone('onboard-start');
  await drop('returns_2026-10-07.csv', 'Order,Returned on,Refund\n7001,03/04/2026,12.50\n7002,05/06/2026,8.00\n');
  await see('Would load');
  await see('1 to settle');
  expect(await button('Create table…').isDisabled()).toBe(true);
  await expectToFitAPhone('onboard');

  await button('Answer…').click();
  await page.getByLabel('Date order').selectOption('mdy');
  await screenshots(page, 'onboard-hints');
  await button('Infer').click();
  await see('2026-03-04');
  await see('All settled');

  const draft = (await page.locator('.cm-line').allTextContents()).join('\n');
  await writeContract(page, draft.replace('dataset: returns', 'dataset: orders'));
  await see('There is already a table named orders');
  await writeContract(page, draft.replace('name: refund,', 'name: refund, max: 10,'));
  await see('Would be quarantined');
  expect(await textsOf('.preview tbody tr > *')).toEqual(['3', '7002', '2026-05-06', '8.00']);
  await screenshots(page, 'onboard-rejected');
  await writeContract(page, `# CHECK: Is a refund ever negative?\n${draft}`);
  await page.reload();
  await button('Settle as it is').click();
  await button('Create table…').click();
  await button('Apply').click();
  await see('The table returns is ready for files');
  await screenshots(page, 'onboard-done');
  expect(readFileSync(fileOf('returns'), 'utf8')).toMatch(/^(?![^]*CHECK)[^]*date_order: mdy/);
  await button('Load the sample').click();
  await page.getByRole('row', { name: /returns_2026-10-07.csv.*Loaded/ }).waitFor();
  expect(await tableRows(lake.context, 'returns')).toEqual(['7001,2026-03-04,12.50', '7002,2026-05-06,8.00']);
});
