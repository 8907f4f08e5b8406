// Takes docs/console.png. Run it after 06:00 UTC, when today's payments are late: npx tsx test/browser/readme-picture.ts
import { launchChromium } from './chromium.js';
import { DAY_MS, liveLake } from './live-lake.js';

const DAYS = 14;
/** How busy each weekday is, from Sunday. */
const TRADE = [0.5, 0.8, 0.85, 0.9, 0.95, 1, 0.6];

const contractOf = (dataset: string, owner: string, expect: string) => `dataset: ${dataset}
owner: ${owner}@example.com
source: { business_date: '{yyyy}-{MM}-{dd}' }
columns: [{ name: id, type: long }, { name: amount, type: 'decimal(12,2)' }]
expect: ${expect}
`;

const fileOf = (rows: number) => `id,amount\n${Array.from({ length: rows }, (_, id) => `${id},9.50\n`).join('')}`;

const live = await liveLake({
  contract: contractOf('orders', 'orders-team', "{ by: '06:00' }"),
  daysAgo: DAYS - 1,
  async seed(lake) {
    await lake.apply(contractOf('payments', 'finance', "{ by: '05:30' }"));
    await lake.apply(contractOf('shipments', 'logistics', "{ by: '06:00', days: [mon, tue, wed, thu, fri] }"));
    lake.ctx.clock.advance(5 * 3_600_000);
    for (let day = 1; day <= DAYS; day++) {
      const now = new Date(lake.ctx.clock.now());
      const send = (dataset: string, rows: number, last = '') =>
        lake.deliver(
          `${dataset}/${dataset}_${now.toISOString().slice(0, 10)}.csv`,
          fileOf(Math.round(rows * TRADE[now.getUTCDay()] * (1 + day / 50))) + last,
        );
      await send('orders', 3100, day === DAYS ? '0,tbd\n' : '');
      if (day < DAYS) await send('payments', 6800);
      if (now.getUTCDay() % 6 > 0) await send('shipments', 700);
      if (day < DAYS) lake.ctx.clock.advance(DAY_MS);
    }
  },
});
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1240, height: 830 }, deviceScaleFactor: 1.5 });
  await page.goto(await live.serve('operator'));
  await page.getByText('Quarantined or failed').first().waitFor();
  await page.screenshot({ path: 'docs/console.png', fullPage: true, animations: 'disabled' });
} finally {
  await Promise.all([browser.close(), live.dispose()]);
}
