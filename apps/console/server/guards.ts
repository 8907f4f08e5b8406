// The console acts with the operator's credentials, so no other page in their browser may read it or drive it.
import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { UsageError } from '../../../shared/core/errors.js';

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With this the browser itself refuses to turn a string into markup.
  "require-trusted-types-for 'script'",
];

export const SECURITY_HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  // Under no-referrer, browsers may send "Origin: null" with the page's own changes.
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** An image or a link on another site sends no Origin. It could not read the answer, but it could cause the work. */
export function requireOwnPage({ headers }: IncomingMessage): void {
  const site = headers['sec-fetch-site'];
  if (site === undefined || site === 'same-origin' || site === 'none') return;
  throw new UsageError('forbidden', "Only the console's own page may call its API.");
}

export function requireToken({ headers }: IncomingMessage, token: string): void {
  const [given, wanted] = [Buffer.from(String(headers['x-lakegate-token'])), Buffer.from(token)];
  if (given.length === wanted.length && timingSafeEqual(given, wanted)) return;
  throw new UsageError(
    'forbidden',
    'Nothing was changed: the token is not of this run of the console. Reload the page.',
  );
}
