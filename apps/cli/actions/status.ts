import { readStatus, type StatusOptions } from '../../../shared/operations/status/status.js';
import { connect } from '../connect.js';
import { EXIT } from '../failure.js';
import type { StackOptions } from '../options.js';
import { print, printJson } from '../terminal/output.js';
import { formatStatus, statusJson } from '../terminal/status.js';

export interface Options extends StackOptions, StatusOptions {}

export async function status(options: Options): Promise<void> {
  const found = await readStatus(await connect(options), options);
  if (found.attention.length > 0) process.exitCode = EXIT.negative;
  if (options.json) printJson(statusJson(found));
  else print(formatStatus(found, options));
}
