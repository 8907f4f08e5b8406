import type { Secrets } from '../../../shared/core/ports/secrets.js';

export function memorySecrets(initial: Record<string, string> = {}): Secrets {
  const values = new Map(Object.entries(initial));
  return {
    get: async (name) => values.get(name),
    set: async (name, value) => void values.set(name, value),
    create: async (name, value) => void values.set(name, values.get(name) ?? value),
  };
}
