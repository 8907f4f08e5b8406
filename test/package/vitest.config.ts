import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/package/*.test.ts'],
    // Each file packs the checkout, which writes to dist/.
    fileParallelism: false,
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    testTimeout: 600_000,
    hookTimeout: 1_800_000,
  },
});
