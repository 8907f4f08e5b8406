import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type Page } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

export function launchChromium() {
  const onPath = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('No Chromium is on PATH. Install it, or set CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** A page in a fresh profile. `faults` gathers errors, script dialogs, and requests that tried to leave the origin. */
export async function watchedPage(browser: Browser, origin: string) {
  const page = await browser.newPage({ baseURL: origin });
  const faults: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => (faults.push(`Dialog: ${dialog.message()}`), dialog.dismiss()));
  await page.route(
    (url) => url.origin !== origin,
    (route) => (faults.push(`Request: ${route.request().url()}`), route.abort()),
  );
  return { page, faults };
}

/** As a person would. `fill` selects behind the editor's back, and may type before the editor has noticed. */
export async function writeContract(page: Page, text: string) {
  await page.getByRole('textbox', { name: 'Contract' }).press('ControlOrMeta+a');
  await (text === '' ? page.keyboard.press('Delete') : page.keyboard.insertText(text));
}
