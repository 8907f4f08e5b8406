import { defineConfig } from 'vitest/config';
import { V8_FLAGS } from '../support/v8-flags.js';

export default defineConfig({
  test: {
    include: ['test/model/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    execArgv: V8_FLAGS,
    testTimeout: 120_000,
  },
});
