import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/browser/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    isolate: false,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
