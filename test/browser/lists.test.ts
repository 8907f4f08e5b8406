// Two operators, Ana and Ben, each with their own console, on one bad morning. The tests run in order on one lake.
import { text } from 'node:stream/consumers';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { newDelivery } from '../../shared/core/delivery.js';
import { InfraError } from '../../shared/core/errors.js';
import { deliveryWrite } from '../../shared/ledger/deliveries.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { deliver, idsIn, range } from '../e2e/harness.js';
import { patched } from '../support/memory/lake.js';
import { badMorning, CLICKS, dateAgo, SALES, type BadMorning } from './bad-morning.js';
import { launchChromium, watchedPage } from './chromium.js';
import { screenshots } from './screenshots.js';

type Desk = Awaited<ReturnType<typeof desk>>;

let morning: BadMorning;
let browser: Browser;
let ana: Desk;
let ben: Desk;
/** What stands in for the next calls of Ana's console to SQS. */
const outage: { depth?: () => Promise<never>; send?: () => Promise<never> } = {};

async function desk(origin: string) {
  const { page, faults } = await watchedPage(browser, origin);
  page.setDefaultTimeout(20_000);
  return {
    page,
    faults,
    link: (name: string | RegExp) => page.getByRole('link', { name }),
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    see: (words: string | RegExp) => page.getByText(words).first().waitFor(),
    field: (name: string) => page.locator('.field', { hasText: new RegExp(`^${name}`) }).locator('input, select'),
    names: () => page.locator('tbody .item-link').allTextContents(),
    dialog: page.getByRole('dialog'),
    result: page.getByRole('region', { name: 'Result' }),
  };
}

async function confirm({ dialog }: Desk, verb: string, reason = '') {
  await dialog.getByLabel('Reason').fill(reason);
  await dialog.getByRole('button', { name: verb }).click();
}

const eventually = <T>(read: () => Promise<T>) => expect.poll(read, { timeout: 20_000 });
const scrollOf = (page: Page) => page.evaluate<number>('Math.round(scrollY)');
const sale = (ago: number, store: string) => `sales/${dateAgo(ago)}_${store}.csv`;
const pageOf = (key: string) => `/deliveries/${morning.seeded[key]}`;
const stateOf = async (key: string) => (await morning.lake.delivery({ id: morning.seeded[key] })).state;

beforeAll(async () => {
  [morning, browser] = await Promise.all([badMorning(), launchChromium()]);
  let ctx = patched(morning.context, 'queues', 'depth', (real, ...args) => outage.depth?.() ?? real(...args));
  ctx = patched(ctx, 'queues', 'send', (real, ...args) => outage.send?.() ?? real(...args));
  [ana, ben] = await Promise.all([morning.serve('ana', ctx).then(desk), morning.serve('ben').then(desk)]);
});

afterAll(() => Promise.all([browser?.close(), morning?.dispose()]));

afterEach(() => expect([...ana.faults.splice(0), ...ben.faults.splice(0)]).toEqual([]));

test('a file is found by a part of its name, or by its key in a link', async () => {
  const { page, field, names, see } = ana;
  await page.goto('/deliveries');
  await see('50 files on this page');
  await screenshots(page, 'deliveries');
  await page.keyboard.press('/');
  await page.keyboard.type(`${dateAgo(27)}_YO`);
  await eventually(names).toEqual([sale(27, 'york')]);
  await page.reload();
  expect(await field('File name').inputValue()).toBe(`${dateAgo(27)}_YO`);

  await page.goto(`/deliveries?key=${sale(26, 'ely')}`);
  await eventually(names).toEqual([sale(26, 'ely')]);
  await page.goto(`/deliveries?key=${dateAgo(26)}_hull`);
  await eventually(names).toEqual([sale(26, 'hull')]);
});

test('choosing a dataset keeps the order, until another is asked for', async () => {
  const { page, field, names } = ana;
  await page.goto('/deliveries');
  await field('Dataset').selectOption('prices');
  await eventually(async () => (await names()).slice(0, 2)).toEqual([20, 1].map((ago) => `prices/${dateAgo(ago)}.csv`));
  await field('Order').selectOption('Latest business date');
  await eventually(async () => (await names()).at(-1)).toBe(`prices/${dateAgo(20)}.csv`);
});

test('Back and the breadcrumb return to the list as it was left', async () => {
  const { page, link, names, see } = ana;
  await page.goto('/deliveries?dataset=sales&search=_l');
  const file = link(sale(6, 'leeds'));
  await file.evaluate((element) => element.scrollIntoView());
  const [url, top, shown] = [page.url(), await scrollOf(page), await names()];
  expect(top).toBeGreaterThan(500);
  const byBreadcrumb = () => page.reload().then(() => page.locator('.parent').click());
  for (const goBack of [() => page.goBack(), byBreadcrumb]) {
    await file.click();
    await see('What to do next');
    await eventually(() => scrollOf(page)).toBe(0);
    await goBack();
    await eventually(() => scrollOf(page)).toBe(top);
    expect([page.url(), await names()]).toEqual([url, shown]);
  }
});

test('the rule filter offers the rules of every page, and Release only where it can work', async () => {
  const { page, field, button, link, see, dialog, result } = ana;
  await page.goto('/quarantine');
  await see('50 files of 73');
  expect(await field('Rule').locator('option').allTextContents()).toEqual([
    'Any rule',
    'Value not allowed (70)',
    'Invalid value (7)',
    'Value too low (2)',
    'Missing column (1)',
  ]);
  await field('Business date').fill(dateAgo(28));
  await button('Select all 3').click();
  await button('Release 2…').click();
  await dialog.getByText('1 left out').click();
  await dialog.getByText('A release does not waive "Missing column"').waitFor();
  await screenshots(page, 'release-dialog');
  await confirm(ana, 'Release', 'returns');
  await result.getByText('2 loaded').waitFor();
  await button('Close the result').click();

  await link(sale(28, 'bath')).click();
  await see('It cannot be released');
  expect(await button('Release…').count()).toBe(0);
  await page.goto(pageOf(sale(28, 'ely')));
  await see('3 rows loaded');
  expect(await page.locator('.timeline strong').allTextContents()).toEqual([
    'Validating',
    'Quarantined',
    'Released',
    'Staged',
    'Loaded',
  ]);
  await screenshots(page, 'delivery-released');
});

test('a file that loaded with rejected rows has an export', async () => {
  const { page, link } = ana;
  await page.goto(pageOf(`prices/${dateAgo(1)}.csv`));
  const [download] = await Promise.all([page.waitForEvent('download'), link('Export rejected rows').click()]);
  expect(await text(await download.createReadStream())).toContain('C3,n/a');
  await screenshots(page, 'delivery-partly-loaded');
});

test('a retry of all that match skips the file that Ben discards meanwhile, and says what came of the rest', async () => {
  const { page, button, dialog, result } = ana;
  await morning.lake.apply(SALES.replace('paid]', 'paid, refunded]'));
  await page.goto('/quarantine?rule=one_of');
  await button('Select all 70').click();
  await ana.see('70 selected');
  await screenshots(page, 'quarantine-selected', { maxHeight: 800 });
  await button('Retry 70…').click();

  const taken = sale(7, 'bath');
  await ben.page.goto(pageOf(taken));
  await ben.button('Discard…').waitFor();
  await screenshots(ben.page, 'delivery-quarantined', { maxHeight: 1300 });
  await ben.button('Discard…').click();
  expect(await ben.dialog.textContent()).toContain(taken);
  await confirm(ben, 'Discard', 'sent twice');
  await ben.see('sent twice');
  await screenshots(ben.page, 'delivery-discarded');

  expect(await dialog.getByRole('listitem').count()).toBe(70);
  await screenshots(page, 'retry-dialog');
  await confirm(ana, 'Retry');
  await result.getByText('62 loaded, 7 still quarantined, 1 skipped').waitFor();
  expect(await result.textContent()).toMatch(`${taken} It was discarded by ben in the meantime.`);
  expect(await stateOf(taken)).toBe('discarded');
  await result.getByText('Those that did not load').click();
  expect(await result.getByRole('link', { name: /york/ }).count()).toBe(7);
  await screenshots(page, 'retry-result');
});

test('files are chosen by keyboard and by range, and a fault halfway loses neither result nor work', async () => {
  const { page, button, link, result, see } = ana;
  await page.goto('/quarantine?search=york');
  await see('7 files');
  await page.keyboard.type('jx');
  await page.getByLabel(`Select ${sale(3, 'york')}`).click({ modifiers: ['Shift'] });
  await link(sale(5, 'york')).click();
  await page.goBack();
  await button('Discard 3…').click();
  await confirm(ana, 'Discard', 'york will send them again');
  await result.getByText('Discarded 3 files').waitFor();
  await eventually(ana.names).toEqual([4, 5, 6, 7].map((ago) => sale(ago, 'york')));

  outage.send = () => Promise.reject(new InfraError('sqs', 'SQS is down'));
  await page.getByLabel('Select this page').click();
  await button('Retry 4…').click();
  await confirm(ana, 'Retry');
  await result.getByText('SQS is down').waitFor();
  delete outage.send;
  await button('Go on').click();
  await eventually(() => Promise.all([4, 5, 6, 7].map((ago) => stateOf(sale(ago, 'york'))))).toEqual(
    Array(4).fill('quarantined'),
  );
  await result.getByText(/still quarantined/).waitFor();
  expect(ana.faults.splice(0)).toEqual([expect.stringContaining('503')]);
});

test('a retry of all that match leaves out the files that were discarded before', async () => {
  const { page, button, dialog, result } = ana;
  await page.goto('/deliveries?search=york');
  await button('Select all 28').click();
  await button('Retry 4…').click();
  await dialog.getByText('24 left out').click();
  expect(await dialog.getByText('It was discarded.').count()).toBe(3);
  await confirm(ana, 'Retry');
  await result.getByText('4 still quarantined').waitFor();
  expect(await stateOf(sale(1, 'york'))).toBe('discarded');
});

test('the dead letters say when some are hidden, and when there are too many to list', async () => {
  const { page, button, see, names } = ana;
  const { queues, settings } = morning.lake.ctx;
  const { deadLetter } = settings.queues;
  const [taken] = await queues.receive(deadLetter, { max: 1, visibilitySeconds: 600 });
  const reads: string[] = [];
  page.on('request', (request) => request.url().endsWith('api/deadLetters') && reads.push(request.url()));
  await page.goto('/dead-letters');
  await page.getByText('Someone else is working on about 1 message').waitFor({ timeout: 60_000 });
  expect(reads).toHaveLength(1);
  await screenshots(page, 'dead-letters-hidden', { maxHeight: 600 });
  await queues.setVisibility(deadLetter, taken.receipt, 0);
  await button('Look again').click();
  await page.getByText('This list may lack some').waitFor({ state: 'detached' });

  await queues.send(deadLetter, Array(1000).fill('junk'));
  await page.reload();
  await Promise.all([see('There are too many to list'), see('1 to 50 of 57 dead letters')]);
  expect((await names())[0]).toBe('clicks/part-001.csv');
  expect(await page.getByRole('button', { name: 'Replay all' }).count()).toBe(0);
  await screenshots(page, 'dead-letters-too-many', { maxHeight: 600 });
  queues.messages(deadLetter).splice(-1000);
});

test('a failed file is replayed from its own page', async () => {
  const { page, button, see } = ana;
  await page.goto(pageOf('clicks/part-057.csv'));
  await see('S3 is down');
  await screenshots(page, 'delivery-failed');
  await morning.context.queues.send(morning.context.settings.queues.deadLetter, ['one more']);
  await button('Replay').click();
  await see('1 row loaded into clicks');
});

test('60 dead letters are the same for both, and a replay skips what Ben took and what is no event', async () => {
  const { page, button, link, see, dialog, result } = ana;
  const queue = morning.lake.ctx.queues.messages(morning.context.settings.queues.deadLetter);
  await Promise.all([ana, ben].map((each) => each.page.goto('/dead-letters')));
  await Promise.all([ana, ben].map((each) => each.see('1 to 50 of 60 dead letters')));
  const first = await ana.names();
  expect([first.length, await ben.names()]).toEqual([50, first]);
  queue.reverse();
  await page.reload();
  await eventually(ana.names).toEqual(first);
  await link('Next').click();
  await see('51 to 60 of 60');
  await screenshots(page, 'dead-letters');

  await button('Replay all 56…').click();
  await dialog.getByText('4 left out').waitFor();
  await ben.field('File name').fill('part-002');
  await ben.see('1 dead letter, oldest first');
  await ben.button('Discard…').click();
  expect(await ben.dialog.textContent()).toContain('clicks/part-002.csv');
  await screenshots(ben.page, 'discard-dialog');
  await confirm(ben, 'Discard', 'a test file');
  await ben.result.getByText('Discarded 1 dead letter').waitFor();

  await confirm(ana, 'Replay');
  await result.getByText('55 loaded, 1 skipped').waitFor();
  expect(await result.textContent()).toContain('clicks/part-002.csv');
  expect(await idsIn(morning.context, 'clicks')).toEqual(range(1, 57).filter((id) => id !== 2));
  await see('4 dead letters, oldest first');
  expect(queue.map(({ body }) => body).sort()).toEqual(['<html>', 'not an event', 'one more', '{"Records": 7}']);
  await ben.page.goto('about:blank');
});

test('a retry of several warns of those that a later file may have corrected, and leaves them out', async () => {
  const { page, button, dialog, result } = ana;
  for (const name of ['a', 'b']) await deliver(morning.context, `clicks/odd-${name}.csv`, 'id\nx\n');
  await deliver(morning.context, 'clicks/odd-a-mended.csv', 'id\n100\n');
  await page.goto('/quarantine?dataset=clicks');
  await button('Select all 2').click();
  await button('Retry 2…').click();
  await dialog.getByText('1 file may have been corrected').click();
  await screenshots(page, 'corrected-dialog');
  await confirm(ana, 'Retry');
  await result.getByText('1 still quarantined').waitFor();
  const retried = (await listDeliveries(morning.context, { search: 'odd-' })).filter(
    ({ generation }) => generation > 0,
  );
  expect(retried.map(({ key }) => key)).toEqual(['clicks/odd-b.csv']);
});

test('a waiting part can be quarantined, and a duplicate released, from their own pages', async () => {
  const { page, button, see, dialog } = ana;
  await morning.lake.apply(`${CLICKS.replace('clicks', 'parts')}source: { batch: { complete: _SUCCESS } }`);
  const part = await deliver(morning.context, 'parts/run-1/part-0.csv', 'id\n1\n');
  await page.goto(`/deliveries/${part.id}`);
  await see('Its batch');
  await screenshots(page, 'delivery-waiting');
  await button('Quarantine…').click();
  expect(await dialog.textContent()).toContain(part.key);
  await confirm(ana, 'Quarantine', 'the wrong export');
  await see('there is nothing to waive');
  expect(await page.textContent('main')).not.toMatch(/\bh[eo]ld\b/i);

  const copy = await deliver(morning.context, 'clicks/copy.csv', 'id\n100\n');
  await page.goto(`/deliveries/${copy.id}`);
  await see('The same bytes were delivered before');
  await screenshots(page, 'delivery-duplicate', { maxHeight: 700 });
  await button('Release…').click();
  await confirm(ana, 'Release', 'two real clicks');
  await see('1 row loaded into clicks');
});

test('uploads go on, and stay listed, when Drop is left or reloaded', async () => {
  const { page, link, see } = ana;
  let allow: () => void;
  const allowed = new Promise<void>((resolve) => (allow = resolve));
  await page.route('/api/drop*', (route) => allowed.then(() => route.continue()));
  await page.goto('/drop?dataset=clicks');
  await see('Drop files for clicks here');
  const file = (name: string, content: string) => ({ name, mimeType: 'text/csv', buffer: Buffer.from(content) });
  await page.setInputFiles('input[type=file]', [file('good.csv', 'id\n200\n201\n'), file('bad.csv', 'id\nx\n')]);
  await link('Tables').click();
  await link('Drop a file 2').waitFor();
  allow();
  await link(/^Drop a file$/).click();
  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await Promise.all([see('2 rows loaded into clicks'), see('1 of 1 row broke the contract')]);
  }
  await screenshots(page, 'drop');
  await ana.field('Dataset').selectOption('parts');
  await see('Drop files for parts here');
  await page.setInputFiles('input[type=file]', [file('part-1.csv', 'id\n2\n')]);
  await see('waits for the rest of its batch');
});

test("the calendar's dates stay in view above their days, and a superseded day does not show as loaded", async () => {
  const { page } = ana;
  for (const n of range(1, 8)) await morning.lake.apply(CLICKS.replace('clicks', `feed_${n}`));
  await page.goto('/?days=30');
  const prices = page.getByRole('group', { name: 'prices' });
  await prices.getByRole('link', { name: `${dateAgo(20)}: Superseded` }).waitFor();
  await prices.getByRole('link', { name: `${dateAgo(1)}: Loaded` }).waitFor();
  expect(await page.textContent('main')).not.toMatch(/\bheld\b/i);

  const newest = page.locator('.day').last();
  const date = page.locator('.dates > span').last();
  await screenshots(page, 'overview', { maxHeight: 1300 });
  await page.setViewportSize({ width: 390, height: 600 });
  await page.reload();
  await newest.waitFor();
  await page.evaluate('scrollTo(0, document.body.scrollHeight)');
  const [day, head] = [await newest.boundingBox(), await date.boundingBox()];
  expect(head.y).toBeGreaterThanOrEqual(0);
  expect(head.x).toBeCloseTo(day.x, 0);
  expect(day.x + day.width).toBeLessThanOrEqual(390);
  await screenshots(page, 'calendar');
  await page.setViewportSize({ width: 1280, height: 720 });
});

test('a search reads on through thousands of files, a bounded request at a time', async () => {
  const { page, field, names, see } = ana;
  for (const n of range(0, 2500)) {
    const eventTime = Date.now() - n;
    const delivery = newDelivery({ bucket: 'raw', key: `tmp/${n}.part`, etag: 'e', size: 1, eventTime }, eventTime);
    await morning.context.items.write(deliveryWrite({ ...delivery, state: 'ignored' }));
  }
  await page.goto('/deliveries');
  const searches: string[] = [];
  page.on('request', (request) => request.url().includes('api/deliveries?search') && searches.push(request.url()));
  await field('File name').fill(`${dateAgo(28)}_truro`);
  await see('After a search this long');
  expect([await names(), searches.length]).toEqual([[sale(28, 'truro')], 3]);
  await screenshots(page, 'long-search', { maxHeight: 600 });
});

test('a console that hangs is not called live', async () => {
  const { page, see } = ana;
  await page.clock.install();
  await page.goto('/');
  await Promise.all([see(/^Live$/), see('Rows by day')]);
  const hang = vi.fn(() => new Promise<never>(() => {}));
  outage.depth = hang;
  await page.clock.fastForward(5000);
  await vi.waitUntil(() => hang.mock.calls.length >= 2, { timeout: 20_000 });
  await page.clock.fastForward(15_000);
  await Promise.all([see('Offline'), see('gave no answer in 15 seconds')]);
  delete outage.depth;
  await page.clock.fastForward(5000);
  await see(/^Live$/);
});
