import { defineConfig } from 'vitest/config';
import { V8_FLAGS } from '../support/v8-flags.js';

export default defineConfig({
  test: {
    include: ['test/properties/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    maxWorkers: '100%',
    isolate: false,
    execArgv: V8_FLAGS,
    testTimeout: 120_000,
  },
});
