import { afterAll, beforeAll, describe } from 'vitest';
import type { Context } from '../../../shared/ledger/context.js';
import { itemStoreSuite } from './items.js';
import { objectStoreSuite } from './objects.js';
import { queuesSuite } from './queues.js';

/** One implementation of the ports, with empty buckets, queues and tables, and nothing consuming its queues. */
interface Subject {
  name: string;
  /** Whether the raw bucket keeps versions. */
  versioned: boolean;
  /** Whether racing transactions are kept apart. */
  concurrent: boolean;
  /** Request parameters of AWS that it ignores. Their tests are skipped. */
  ignores?: ('CopySourceIfMatch' | 'ClientRequestToken')[];
  open(): Promise<{ context: Context; dispose?(): Promise<void> }>;
}

/** Runs the suite against every subject. `ctx` is filled in before the first test. */
export function describePorts(subjects: Subject[]) {
  describe.each(subjects)('$name', (subject) => {
    const ctx = {} as Context;
    let opened;
    beforeAll(async () => void Object.assign(ctx, (opened = await subject.open()).context));
    afterAll(() => opened?.dispose?.());
    describe('ObjectStore', () => objectStoreSuite(ctx, subject));
    describe('Queues', () => queuesSuite(ctx));
    describe('ItemStore', () => itemStoreSuite(ctx, subject));
  });
}
