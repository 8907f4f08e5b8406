import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';

const VIEWPORTS = { wide: { width: 1280, height: 800 }, narrow: { width: 390, height: 800 } };
const MAX_HEIGHT = 1100;

/**
 * With SCREENSHOTS set to a folder, writes NAME.png there: what the page now shows, wide and narrow, light above dark.
 * Without it, does nothing. The pictures are for a person to look at, and nothing compares them.
 */
export async function screenshots(page: Page, name: string, { maxHeight = MAX_HEIGHT } = {}) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  await page.locator('.skeleton').first().waitFor({ state: 'detached' });
  const before = page.viewportSize();
  const shots: Buffer[] = [];
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    for (const viewport of Object.values(VIEWPORTS)) {
      await page.setViewportSize(viewport);
      // A dialog, or a page that is scrolled, is shown as the window shows it.
      const fullPage = await page.evaluate<boolean>('scrollY === 0 && !document.querySelector("dialog")');
      const clip = { x: 0, y: 0, width: viewport.width, height: maxHeight };
      shots.push(await page.screenshot({ fullPage, clip, animations: 'disabled', caret: 'initial' }));
    }
  }
  await page.emulateMedia({ colorScheme: null });
  await page.setViewportSize(before);

  const width = VIEWPORTS.wide.width + VIEWPORTS.narrow.width + 10;
  const sheet = await page
    .context()
    .browser()
    .newPage({ viewport: { width, height: 100 } });
  const images = shots.map((shot) => `<img src="data:image/png;base64,${shot.toString('base64')}">`);
  const style = 'margin: 0; background: gray; display: grid; grid-template-columns: auto auto; gap: 10px';
  await sheet.setContent(`<body style="${style}">${images.join('')}</body>`);
  mkdirSync(folder, { recursive: true });
  await sheet.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  await sheet.close();
}
