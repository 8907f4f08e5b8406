import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { V8_FLAGS } from './test/support/v8-flags.js';

const files = ['unit', 'faults', 'e2e', 'released'].flatMap((suite) =>
  readdirSync(`test/${suite}`, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => `test/${suite}/${name.replaceAll('\\', '/')}`),
);
/** Loading the product again for each file would take a third of the time, so only files that replace a part of it do. */
const isolated = files.filter((file) => readFileSync(file, 'utf8').includes('vi.mock('));

/** Without the times of an earlier run, Vitest goes by size, and these short files would keep one core busy at the end. */
class SlowestFirst extends BaseSequencer {
  override async sort(specifications: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) => Number(/\/test\/(faults|released)\//.test(moduleId));
    return (await super.sort(specifications)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    // By default one core is left idle, which on two cores doubles the time.
    maxWorkers: '100%',
    sequence: { sequencer: SlowestFirst },
    execArgv: V8_FLAGS,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      { extends: true, test: { name: 'shared', include: files, exclude: isolated, isolate: false } },
      { extends: true, test: { name: 'isolated', include: isolated } },
    ],
  },
});
