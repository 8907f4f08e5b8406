import { text } from 'node:stream/consumers';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { InfraError } from '../../shared/core/errors.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { applyTable, csvOf, deliver, idsIn, range } from '../e2e/harness.js';
import { patched } from '../support/memory/lake.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { launchChromium, watchedPage, writeContract } from './chromium.js';

const ORDERS = `dataset: orders
columns:
  - { name: id, type: int }
  - { name: status, type: string, one_of: [placed, paid] }
`;

let stack: TestStack;
let browser: Browser;
let page: Page;
let faults: string[];
let isS3Down = false;

beforeAll(async () => {
  const head = (real, ...args) => (isS3Down ? Promise.reject(new InfraError('s3', 'S3 is down')) : real(...args));
  const wrapContext = (ctx) => patched(ctx, 'objects', 'head', head);
  stack = await startTestStack({ schedules: false, retryBaseSeconds: 0.01, wrapContext });
  browser = await launchChromium();
});

afterAll(() => Promise.all([browser?.close(), stack?.dispose()]));

beforeEach(async () => {
  ({ page, faults } = await watchedPage(browser, stack.info.endpoints.api));
});

afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
});

const link = (name: string | RegExp) => page.getByRole('link', { name });
const button = (name: string) => page.getByRole('button', { name, exact: true });
const see = (words: string | RegExp) => page.getByText(words).first().waitFor();

async function cellsOf(selector: string) {
  await page.locator(selector).first().waitFor();
  return page.locator(selector).allTextContents();
}

async function drop(dataset: string, name: string, content: string) {
  await page.goto('/drop');
  await page.getByLabel('Dataset').first().selectOption(dataset);
  await see(`Drop files for ${dataset} here`);
  await page.setInputFiles('input[type=file]', { name, mimeType: 'text/csv', buffer: Buffer.from(content) });
}

test('drop a bad file, find its line, fix the contract, retry, and see the rows', async () => {
  await page.goto('/');
  await see('No datasets yet');
  await applyContract(stack.context, { name: 'orders.yaml', text: ORDERS });
  await see('Nothing needs you');

  await drop('orders', 'monday.csv', 'id,status\n1,paid\n2,refunded\n3,placed\n');
  await see('1 of 3 rows broke the contract');
  await link('Overview').click();
  await see(/orders\/monday.csv: Line 3/);
  await link('See the problems').click();
  expect(await cellsOf('tr:has(mark) > *')).toEqual(['3', '2', 'refunded']);
  expect(await cellsOf('mark')).toEqual(['refunded']);

  await link('Edit contract').click();
  await writeContract(page, ORDERS.replace('paid]', 'paid, refunded]'));
  await button('Review changes…').click();
  await see('Change columns.status.one_of from [placed, paid] to [placed, paid, refunded]');
  await button('Apply').click();
  await link('Back to the quarantined file').click();
  await button('Retry').click();
  await see('3 rows loaded into orders');
  expect(await cellsOf('.timeline strong')).toEqual(['Validating', 'Quarantined', 'Retried', 'Staged', 'Loaded']);

  await link('See the rows').click();
  const rows = ['1', 'paid', '2', 'refunded', '3', 'placed'];
  expect(await cellsOf('.rows td')).toEqual(rows);
  await page.reload();
  expect(await cellsOf('.rows td')).toEqual(rows);
});

test("see a colleague's change before overwriting it, drop a column, and revert", async () => {
  const text = ORDERS.replace('orders', 'edited');
  await applyContract(stack.context, { name: 'edited.yaml', text });
  await drop('edited', 'monday.csv', 'id,status\n1,paid\n');
  await see('1 row loaded into edited');
  await page.goto('/tables/edited/contract');
  await writeContract(page, text.replace(/.*status.*\n/, ''));
  await applyContract(stack.context, { name: 'edited.yaml', text: `${text}owner: colleague\n` });
  await button('Go on from version 2').click();
  await button('Review changes…').click();
  await see('Remove owner, which was colleague');
  await button('Hide the values and apply').click();
  await button('Revert to 2…').click();
  await see('Restore column status (string), which brings back 1 stored value');
  await button('Apply').click();
  await see('Revert to version 2');
  await page.getByRole('textbox', { name: 'Contract' }).getByText('colleague').waitFor();
  await page.goto('/tables/edited/rows');
  expect(await cellsOf('.rows td')).toEqual(['1', 'paid']);
});

test('replay a dead letter', async () => {
  await applyTable(stack.context, 'outage');
  await page.goto('/dead-letters');
  await see('No dead letters');
  isS3Down = true;
  await deliver(stack.context, 'outage/a.csv', csvOf([1, 2]));
  isS3Down = false;
  await see('S3 is down');
  await button('Replay').click();
  await see('Replayed 1 dead letter');
  await see('No dead letters');
  await link('Deliveries').click();
  await page.getByRole('row', { name: /outage\/a.csv.*Loaded/ }).waitFor();
  expect(await idsIn(stack.context, 'outage')).toEqual([1, 2]);
});

test('markup, formulas and control characters stay text', async () => {
  const markup = '<img src=x onerror=alert(1)>';
  const cells = [markup, '=1+1', 'a\u001b[31m\u202eb'];
  const shown = [markup, '=1+1', 'a\\u001b[31m\\u202eb'];
  const name = `${markup}\u202e.csv`;
  async function expectInert() {
    expect(await page.locator('main img').count()).toBe(0);
    expect((await page.title()) + (await page.textContent('main'))).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  await applyTable(stack.context, 'odd');

  await drop('odd', name, `id,name\n${cells.map((cell) => `${cell},x\n`).join('')}`);
  await link('See the problems').waitFor();
  await expectInert();
  await link('See the problems').click();
  expect(await cellsOf('mark')).toEqual(shown);
  expect(await cellsOf('h1')).toEqual([`odd/${markup}\\u202e.csv`]);
  await expectInert();

  const [download] = await Promise.all([page.waitForEvent('download'), link('Export CSV').click()]);
  expect(download.suggestedFilename()).toMatch(/^[\w.-]+$/);
  expect(await text(await download.createReadStream())).toContain("'=1+1");

  const header = await deliver(stack.context, 'odd/header.csv', `id,name,${markup}\u202e\n1,a,b\n`);
  for (const path of ['/', '/deliveries', '/quarantine', `/quarantine/${header.id}`]) {
    await page.goto(path);
    await see(markup);
    await page.locator('.skeleton').waitFor({ state: 'detached' });
    await expectInert();
  }

  await deliver(stack.context, 'odd/good.csv', `id,name\n${cells.map((cell) => `1,${cell}\n`).join('')}`);
  await page.goto('/tables/odd/rows');
  expect(await cellsOf('.rows td:last-child')).toEqual(shown);
  await expectInert();
});

test('by keyboard alone, a discard asks first and records its reason', async () => {
  await applyTable(stack.context, 'keys');
  await deliver(stack.context, 'keys/a.csv', 'id,name\nx,y\n');
  await page.goto('/');
  await see('Needs attention');
  await page.keyboard.type('gq');
  await link('keys/a.csv').waitFor();
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');

  await button('Discard…').press('Enter');
  await page.getByLabel('Reason').press('Enter');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await cellsOf('.title .badge')).toEqual(['Quarantined']);

  await button('Discard…').press('Enter');
  await page.getByLabel('Reason').pressSequentially('sent again');
  await page.keyboard.press('Enter');
  expect(await cellsOf('.timeline q')).toEqual(['sent again']);
  expect(await cellsOf('.title .badge')).toEqual(['Discarded']);
});

test('a table is read at an earlier version, and no screen is wider than a phone', async () => {
  await applyTable(stack.context, 'versions');
  await deliver(stack.context, 'versions/a.csv', csvOf([1]));
  const { id } = await deliver(stack.context, `versions/${'long'.repeat(40)}.csv`, csvOf(range(2, 150)));
  await page.setViewportSize({ width: 360, height: 700 });
  await page.goto('/tables/versions/history');
  await link(/UTC/).nth(1).click();
  expect(await cellsOf('.rows td')).toEqual(['1', 'row 1']);
  await page.getByLabel('Version').selectOption('');
  await link('Next').click();
  await see('Rows 101 to 151');

  const tabs = ['rows', 'schema', 'history', 'contract'].map((tab) => `tables/versions/${tab}`);
  for (const path of ['', 'deliveries', `deliveries/${id}`, 'quarantine', 'dead-letters', 'tables', ...tabs, 'drop']) {
    await page.goto(`/${path}`);
    await page.locator('.card, .drop-zone').first().waitFor();
    expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(360);
  }
});

test('a screen that fails says so, and the others still work', async () => {
  await page.route('/api/tables', (route) => route.fulfill({ json: [null] }));
  await page.goto('/tables');
  await see('This screen has failed');
  await link('Deliveries').click();
  await see('Every file that arrived');
  expect(faults.splice(0)[0]).toContain('null');
});

test('a console that stops answering is noticed, and what was known stays on show', async () => {
  await applyTable(stack.context, 'known');
  await page.goto('/tables');
  await link('known').waitFor();
  await page.route('/api/*', (route) => route.abort());
  await Promise.all([see('This may be out of date'), see('Offline')]);
  expect(await link('known').isVisible()).toBe(true);
  await page.unroute('/api/*');
  await page.getByText('This may be out of date').waitFor({ state: 'detached' });
  expect(new Set(faults.splice(0))).toEqual(new Set(['Failed to load resource: net::ERR_FAILED']));
});

test('the overview names absent stores and rejected rows, and a date can be dismissed', async () => {
  const { context } = stack;
  const text = `dataset: tills
source: { business_date: '{yyyy}-{MM}-{dd}', fields: '_{store}.csv' }
columns: [{ name: id, type: int }]
checks: { max_rejected_share: 0.5 }
expect: { by: '00:00', each: { store: [north, south] } }`;
  await applyContract(context, { name: 'tills.yaml', text });
  // Nothing is owed from before a table was created.
  const pointer = await context.items.get('catalog', { identifier: 'lake.tills', namespace: 'lake' });
  const item = { ...pointer, created_at: String(Date.now() - 2 * 86_400_000) };
  await context.items.write({ kind: 'put', table: 'catalog', item });
  const [yesterday, today] = [1, 0].map((days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10));
  await deliver(context, `tills/${yesterday}_north.csv`, 'id\n1\n2\nx\n');
  await deliver(context, `tills/${yesterday}_south.csv`, 'id\n3\n');
  await deliver(context, `tills/${today}_north.csv`, 'id\n4\n');
  await page.goto('/');
  await see(/is not complete.*Absent: store south/);
  await link(`${yesterday}: Loaded, 3 rows from 2 files, 1 row rejected`).waitFor();
  await button('Dismiss…').click();
  await page.getByLabel('Reason').fill('south was closed');
  await button('Dismiss').click();
  await link(new RegExp(`${today}: Dismissed.*south was closed`)).waitFor();
  await button('Dismiss…').waitFor({ state: 'detached' });
});
