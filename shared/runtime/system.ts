import { randomBytes, randomUUID } from 'node:crypto';
import { userInfo } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Clock, Ids, Logger } from '../core/ports/system.js';

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (milliseconds) => sleep(milliseconds),
};

export const systemIds: Ids = {
  uuid: () => randomUUID(),
  random: () => Number(randomBytes(8).readBigUInt64LE() >> 11n) / 2 ** 53,
};

export const silentLogger: Logger = { info() {}, warn() {}, error() {} };

/** The name under which the ledger records what this person changes. */
export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid ${process.getuid?.()}`;
  }
}
