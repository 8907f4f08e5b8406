import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MB } from '../../shared/core/limits.js';
import type { LogFields, Logger } from '../../shared/core/ports/system.js';

const ROTATE_AT_BYTES = 16 * MB;

export function logFilePath(dir: string): string {
  return join(dir, 'functions.log');
}

/** Appends JSON Lines to the folder's log, and passes each entry on to `also`. */
export function fileLogger(dir: string, also?: Logger): Logger {
  const path = logFilePath(dir);
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > ROTATE_AT_BYTES) renameSync(path, `${path}.old`);
  const writer =
    (level: keyof Logger) =>
    (message: string, fields?: LogFields): void => {
      const entry = { level: level.toUpperCase(), message, timestamp: new Date().toISOString(), ...fields };
      try {
        appendFileSync(path, `${JSON.stringify(entry)}\n`);
      } catch {
        // A log that cannot be written must not fail the work that it describes.
      }
      also?.[level](message, fields);
    };
  return { info: writer('info'), warn: writer('warn'), error: writer('error') };
}
