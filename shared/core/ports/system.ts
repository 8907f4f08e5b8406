export interface Clock {
  /** Epoch milliseconds. Machines' clocks differ, so correctness must never depend on it. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
}

export interface Ids {
  uuid(): string;
  /** In [0, 1), with 53 random bits. */
  random(): number;
}

export type LogFields = Record<string, string | number | boolean | undefined>;

export interface Logger {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}
